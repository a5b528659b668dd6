"""What a card's coding runs have come to."""

from board.coding.models import CodingRun, State
from board.models import Card
from kandev.runs.models import Run


def latest_run(card: Card) -> CodingRun | None:
    return CodingRun.objects.select_related("run").filter(run__card_id=card.pk).first()


def progress_of(card_id: int, coding: CodingRun | None) -> dict[str, int]:
    """Returns the card's newest run of any kind, and its coding run's cycle. 0 stands for none."""
    newest = Run.objects.filter(card_id=card_id).values_list("pk", flat=True).first()
    return {"latest_run": newest or 0, "cycle": coding.cycle.number if coding else 0}


def verified_run(card: Card) -> CodingRun | None:
    """Returns the card's latest run, if its change passed and waits for a person or is accepted.

    It reads only rows. Whoever uses the change compares the worktree with `cycle.tree_hash`.
    """
    coding = latest_run(card)
    if coding is None or coding.state not in (State.AWAITING_HOST, State.COMPLETED):
        return None
    is_refused = coding.refusal and coding.refusal["code"] != "interrupted"
    return coding if coding.cycle.has_passed and not is_refused else None
