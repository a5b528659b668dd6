"""The text that an output delivers."""

from collections.abc import Sequence

from workflows.runner.prompts import Earlier


def deliverable(workflow_name: str, texts: Sequence[Earlier]) -> str:
    """The latest step's text. After a join, each branch's, under its step's name."""
    written = [each for each in texts if each.text.strip()]
    if len(written) > 1:
        return "\n\n".join(f"{each.name}:\n{each.text}" for each in written)
    return written[0].text if written else f"{workflow_name} finished, with no text to deliver."
