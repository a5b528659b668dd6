import sys
from collections.abc import Iterator

from django.db.models import Q
from django.utils import timezone

from board.models import Card, Message
from board.services import notes
from kandev.agents.calls import prompt_room
from kandev.agents.models import Teammate
from kandev.agents.providers import base
from kandev.runs.claims import LostClaim
from kandev.runs.models import Run, Status
from kandev.utils.text import cut_middle
from workflows.definitions.pipeline import CARD_PLACEHOLDER, TASK_PLACEHOLDER, Step
from workflows.runner.cuts import TEXT_CUT

# In characters.
MAX_HISTORY_LENGTH = 100_000
ROOM_ON_A_LOCAL_MODEL = 6_000
MIN_EXCERPT = 1_000

MODEL_REFUSED = "model_refused"
LEFT_OUT = "(The messages before this are left out.)"
PLAN_MODE = "You are in plan mode: propose what to do, and change nothing."
ASK_FOR_SIGNAL = (
    'When the work is finished, and only then, end your reply with {"outcome": "succeeded"}. '
    "If you have a question or cannot finish, leave that out."
)


def task_description(card: Card) -> str:
    """Returns the title and the note. A title that was cut from the note's start is said once."""
    note = notes.as_written(card)
    is_cut_from_note = card.title.endswith("…") and note.startswith(card.title[:-1] or "…")
    if is_cut_from_note or note.partition("\n")[0].strip() == card.title:
        return note
    return _paragraphs(card.title, note)


def automatic_prompt(card: Card, step: Step | None = None) -> str:
    own = (step or card.current_step).prompt.strip() or TASK_PLACEHOLDER
    values = {
        TASK_PLACEHOLDER: task_description(card),
        "{task_id}": str(card.pk),
        "{task_title}": card.title,
    }
    text = _paragraphs(card.pipeline.prompt, own)
    return CARD_PLACEHOLDER.sub(lambda found: values[found[0]], text)


def turn_prompt(
    card: Card, run: Run, teammate: Teammate, model: base.Model | None = None
) -> base.Prompt:
    """Builds the prompt, with as much of the conversation as fits. A cut is a warning."""
    messages = _conversation(card, run)
    if (opening := next(messages, None)) is None:
        raise LostClaim  # the card has just been deleted, which cancelled the run
    system = [teammate.introduction, PLAN_MODE if card.plan_mode else ""]
    if teammate.tools and model and not model.is_local:
        system.append(f"Today is {timezone.localdate():%A, %Y-%m-%d}.")
    room = _room(model)
    # A step's own prompt may replace the task description on purpose; a message never does.
    if opening.role == Message.Role.PERSON:
        task = _fitted(run, task_description(card), room // 3, "the card's note")
        system.append(f"The card that you are working on:\n{task}")
    signal = ASK_FOR_SIGNAL if card.current_step.auto_advance_requires_signal else ""
    room -= sum(map(len, (*system, signal)))
    request = _fitted(run, opening.text, max(room, MIN_EXCERPT), "the request")
    history = _history(run, messages, min(room, MAX_HISTORY_LENGTH) - len(request))
    last = base.Message("user", _paragraphs(request, signal))
    return base.Prompt(_paragraphs(*system), (*history, last))


def _room(model: base.Model | None) -> int:
    if model is None:
        return sys.maxsize
    return ROOM_ON_A_LOCAL_MODEL if model.is_local else prompt_room(model, sys.maxsize)


def _conversation(card: Card, run: Run) -> Iterator[Message]:
    """Yields the messages, newest first."""
    # What a model refused once, it would refuse again in every later turn.
    heard = Q(role=Message.Role.PERSON) & ~Q(run__error_code=MODEL_REFUSED)
    answered = Q(run__status=Status.SUCCEEDED) | heard
    earlier = Q(run__gt=card.context_after_run, run__lt=run.pk) & answered
    # Ordered by run, not by time: a queued message was sent before the reply that it follows.
    return iter(card.messages.filter(Q(run=run) | earlier).order_by("-run_id", "-id"))


def _history(run: Run, newest_first: Iterator[Message], room: int) -> list[base.Message]:
    kept: list[base.Message] = []
    for message in newest_first:
        text = message.text
        if len(text) > room:
            _warn(run, "The model got only the latest part of this card's conversation.")
            if room < MIN_EXCERPT:
                break
            text = cut_middle(text, room - MIN_EXCERPT // 2)  # the rest may hold its request
        room -= len(text)
        kept.append(
            base.Message("assistant" if message.role == Message.Role.REPLY else "user", text)
        )
    if kept and kept[-1].role == "assistant":  # a conversation cannot open with a reply
        kept.append(base.Message("user", LEFT_OUT))
    return kept[::-1]


def _fitted(run: Run, text: str, room: int, what: str) -> str:
    if len(text) > room:
        _warn(run, f"The model got only the start and the end of {what}, which was too long.")
    return cut_middle(text, room)


def _warn(run: Run, message: str) -> None:
    run.warnings.get_or_create(code=TEXT_CUT, message=message)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text.strip())
