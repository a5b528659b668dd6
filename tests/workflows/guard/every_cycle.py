"""The reference for the pipeline guard: it lists every cycle and plays every chain of turns."""

from itertools import product

from tests.support.pipelines import move, step


class Reference:
    """Reads the JSON form of steps that are written in board order."""

    def __init__(self, steps):
        self.ids = [each["id"] for each in steps]
        self.events = {each["id"]: each["events"] for each in steps}
        self.may_be_full = {each["id"] for each in steps if each["wip_limit"]}
        self.auto = [each["id"] for each in steps if each["events"]["on_enter"]]

    def moves(self, source, trigger):
        """Each that leads somewhere, as (action, target, needs approval, is guarded)."""
        neighbours = dict(enumerate(self.ids, -self.ids.index(source)))
        for action in self.events[source][trigger]:
            config = action["config"]
            target = {
                "move_to_next": neighbours.get(1),
                "move_to_previous": neighbours.get(-1),
                "move_to_step": config.get("step_id"),
            }[action["type"]]
            if target in self.ids:
                yield action["type"], target, "requires_approval" in config, "if" in config

    def hops(self, source):
        for trigger in ("on_turn_start", "on_turn_complete"):
            for action, target, approval, guarded in self.moves(source, trigger):
                yield source, trigger, action, target, approval or source not in self.auto
                if not approval and not guarded:
                    break

    def cycles(self, origin, path=()):
        if origin not in self.auto:
            return
        for hop in self.hops(path[-1][3] if path else origin):
            if hop[3] == origin:
                if hop[1] == "on_turn_complete":
                    yield (*path, hop)
            elif hop[3] not in [earlier[3] for earlier in path]:
                yield from self.cycles(origin, (*path, hop))

    def landings(self, source, trigger):
        """Where a trigger can put the card with nobody acting; None if it stays."""
        moves = list(self.moves(source, trigger))
        for holds in product(*([True, False] if each[3] else [True] for each in moves)):
            fired = next((each for each, held in zip(moves, holds, strict=True) if held), None)
            yield fired[1] if fired and not fired[2] else None
            if fired and fired[1] in self.may_be_full:
                yield None

    def next_turns(self, source):
        return {
            target
            for during in self.landings(source, "on_turn_start")
            for target in self.landings(during or source, "on_turn_complete")
            if target in self.auto
        }

    def chain(self, origins):
        """The steps in which a chain can start its first turn, its second, and so on."""
        turns = [set(origins)]
        while turns[-1] and len(turns) <= len(self.ids):
            turns.append({onward for source in turns[-1] for onward in self.next_turns(source)})
        return turns

    def runs_unattended(self, origin):
        return any(origin in turn for turn in self.chain([origin])[1:])

    def ceiling(self):
        turns = self.chain(self.ids)
        return None if turns[-1] else len(turns) - 1


def random_step(draw, step_id, ids):
    def moves(counts):
        return [
            move(
                draw.choice([*ids, "next", "next", "previous", "gone"]),
                approval=draw.random() < 0.2,
                guarded=draw.random() < 0.6,
            )
            for _ in range(draw.choice(counts))
        ]

    keys = {"auto": draw.random() < 0.7, "wip_limit": draw.choice([0, 0, 0, 1])}
    return step(step_id, *moves([0, 1, 2, 3]), start=moves([0, 0, 1, 2]), **keys)


def random_edit(draw):
    """The steps before and after: one is rewritten, and sometimes they are reordered."""
    ids = [f"s{n}" for n in range(draw.randint(1, 7))]
    before = [random_step(draw, step_id, ids) for step_id in ids]
    after, index = list(before), draw.randrange(len(ids))
    after[index] = random_step(draw, ids[index], ids)
    if draw.random() < 0.15:
        draw.shuffle(after)
    return before, after
