"""Shortens a prompt to what a small model can read in good time."""

from dataclasses import replace

from kandev.agents.providers.base import Message, Prompt
from kandev.agents.providers.endpoint import storable

GAP = "\n[... left out ...]\n"
MESSAGE_OVERHEAD = 8  # the chat template's own tokens
SHORTEST_EXCERPT = 50


def estimate_tokens(text: str) -> float:
    """On the high side for prose. Digits, signs and other scripts take up to a token a byte."""
    data = text.encode()
    plain = sum(map(data.count, b"abcdefghijklmnopqrstuvwxyz "))
    return plain / 3.5 + len(data) - plain


def fit(prompt: Prompt, budget: int) -> Prompt:
    """Keeps the system text and the newest messages, and cuts the middle out of long ones."""
    messages = [replace(message, text=storable(message.text)) for message in prompt.messages]
    wanted = sum(estimate_tokens(message.text) + MESSAGE_OVERHEAD for message in messages)
    system = _cut_middle(storable(prompt.system), max(budget / 3, budget - wanted))
    room = budget - estimate_tokens(system)
    kept: list[Message] = []
    for message in reversed(messages):
        room -= MESSAGE_OVERHEAD
        if room < min(SHORTEST_EXCERPT, estimate_tokens(message.text)):
            break
        kept.append(replace(message, text=_cut_middle(message.text, room)))
        room -= estimate_tokens(kept[-1].text)
    return replace(prompt, system=system, messages=tuple(reversed(kept)))


def _cut_middle(text: str, budget: float) -> str:
    excerpt, half = text, len(text) // 2
    while half and (size := estimate_tokens(excerpt)) > budget:
        half = int(half * min(0.95, budget / size))
        excerpt = text[:half] + GAP + text[len(text) - half :]
    return excerpt
