"""What an agent is told at a step."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kandev.text import cut_middle
from workflows.compiler.ir import AgentStep, Verdict
from workflows.runner.context import as_text

# In characters. Each of the goal, the inputs and the earlier steps' output gets this much.
ROOM = 24_000
ROOM_ON_A_LOCAL_MODEL = 3_000
MAX_TASK_LENGTH = 200_000

_GOAL = re.compile(r"\$goal\b|\$\{goal\}")


class Earlier(NamedTuple):
    name: str
    outcome: str
    text: str
    detail: str = ""


def goal_of(written: str, inputs: Mapping[str, Any]) -> str:
    """The input `goal` overrides the graph's."""
    return as_text(inputs.get("goal")) or written


def with_goal(prompt: str, goal: str) -> str:
    share = max(100, MAX_TASK_LENGTH // max(1, len(_GOAL.findall(prompt))))
    return cut_middle(_GOAL.sub(lambda _: cut_middle(goal, share), prompt), MAX_TASK_LENGTH)


def step_prompt(
    step: AgentStep,
    goal: str,
    inputs: Mapping[str, Any],
    earlier: Sequence[Earlier],
    room: int = ROOM,
) -> str:
    sections = []
    if goal:
        sections.append(f"The goal of this workflow:\n{cut_middle(goal, room)}")
    if inputs:
        given = json.dumps(inputs, ensure_ascii=False, indent=1)
        sections.append(f"Its inputs, as data:\n{cut_middle(given, room)}")
    sections += _earlier_sections(earlier, room)
    task = with_goal(step.prompt, goal)
    sections.append(f"Your step:\n{task}" if sections else task)
    if step.verdict:
        sections.append(_verdict_request(step.verdict))
    return "\n\n".join(sections)


def _earlier_sections(earlier: Sequence[Earlier], room: int) -> list[str]:
    """The room is shared evenly, and what a short text leaves goes to the longer ones."""
    texts = ["\n".join(filter(None, (each.text, each.detail))) for each in earlier]
    for done, index in enumerate(sorted(range(len(texts)), key=lambda i: len(texts[i]))):
        texts[index] = cut_middle(texts[index], room // (len(texts) - done))
        room = max(0, room - len(texts[index]))
    return [
        f"Output of the earlier step '{each.name}' ({each.outcome}):\n{text}"
        for each, text in zip(earlier, texts, strict=True)
    ]


def _verdict_request(verdict: Verdict) -> str:
    shape: dict[str, Any] = {}
    rules = []
    if verdict.outcomes:
        shape["outcome"] = "…"
        rules.append(f"outcome is one of: {_listed(verdict.outcomes)}.")
    if verdict.labels:
        shape["preferred_label"] = "…"
        rules.append(f"preferred_label is what should happen next: {_listed(verdict.labels)}.")
    if verdict.fields or verdict.keys:
        shape["context_updates"] = dict.fromkeys([*verdict.fields, *verdict.keys], "…")
    rules += [f"{key} is true or false." for key in verdict.fields]
    opening = "End your reply" if verdict.required else "You may end your reply"
    example = json.dumps(shape, ensure_ascii=False)
    return "\n".join([f"{opening} with one JSON object, and nothing after it: {example}", *rules])


def _listed(words: Sequence[str]) -> str:
    return ", ".join(json.dumps(word, ensure_ascii=False) for word in words)
