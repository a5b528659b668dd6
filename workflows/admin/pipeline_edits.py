"""Changes to the order and the ids of steps, in a pipeline's JSON form."""

from collections.abc import Mapping
from itertools import count

from django.utils.text import slugify

from workflows.admin.step_forms import Json, moves_of, put
from workflows.definitions.pipeline import TURN_TRIGGERS

MAX_STEM_LENGTH = 60


def new_step(name: str, steps: list[Json]) -> Json:
    stem = slugify(name)[:MAX_STEM_LENGTH].replace("-", "_") or "step"
    taken = {step["id"] for step in steps}
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return {
        "id": next(candidate for candidate in candidates if candidate not in taken),
        "name": name,
        "stage": steps[-1]["stage"] if steps else "todo",
        "events": {},
    }


def index_of(item: Json, items: list[Json]) -> int:
    """Finds the item by identity, since two moves can be equal."""
    return next(index for index, each in enumerate(items) if each is item)


def place_step(steps: list[Json], step: Json, index: int) -> None:
    steps.insert(max(index, 0), steps.pop(index_of(step, steps)))


def renumber(steps: list[Json]) -> None:
    for position, step in enumerate(steps):
        step["position"] = position


def follow_renames(steps: list[Json], renamed: Mapping[str, str]) -> None:
    for step in steps:
        for move in (move for trigger in TURN_TRIGGERS for move in moves_of(step, trigger)):
            target = move.get("config", {}).get("step_id")
            if move["type"] == "move_to_step" and isinstance(target, str) and target in renamed:
                move["config"]["step_id"] = renamed[target]


def make_only_start(steps: list[Json], start: Json) -> None:
    for step in steps:
        if step is not start and step.get("is_start_step"):
            del step["is_start_step"]


def remove_move(step: Json, trigger: str, number: int) -> tuple[int, Json]:
    """Returns the move, with the index that it had among the trigger's actions."""
    actions = step["events"][trigger]
    index = index_of(moves_of(step, trigger)[number], actions)
    move = actions.pop(index)
    put(step["events"], trigger, actions or None)
    return index, move


def raise_move(step: Json, trigger: str, number: int) -> None:
    """Swaps it with the move before. Other actions keep their places."""
    actions, moves = step["events"][trigger], moves_of(step, trigger)
    here, before = (index_of(moves[each], actions) for each in (number, max(number - 1, 0)))
    actions[here], actions[before] = actions[before], actions[here]
