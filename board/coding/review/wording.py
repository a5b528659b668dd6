"""Puts the loop's messages, which `agent-workflow` prints too, into the console's words."""

import re

_REWORDINGS = {
    r"A new limit counts only in a new run: retry-execute keeps this one\.": (
        "A new limit counts only in a new run."
    ),
    r"retry-execute looks for it\.": "Running the agent again looks for it.",
    r"The host handed the run to a person\.": "",
    r"What the host says it saw": "What the reviewer says it saw",
    r" ?(Use retry-(execute|review)|Run review again|Extend the run to go on)\.": "",
    r",? or use --vcs none": "",
    r"If this is a new task, pass --new-task\.": "Start afresh for a new conversation.",
    r"Waiting for `kandev pause_agents --resume`\.": "",
    r"The baseline has drifted\.": "The worktree is no longer on the commit that the run began at.",
    r"\b([Tt])he executor\b": r"\1he agent",
    r"\b(all \d+|this) cycle": r"\1 turn",
    r" \(PID \d+\)$": "",
}


def in_console_words(message: str) -> str:
    for pattern, words in _REWORDINGS.items():
        message = re.sub(pattern, words, message)
    return message.strip()
