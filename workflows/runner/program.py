"""An IR, indexed for walking."""

from collections import defaultdict

from workflows.compiler.ir import IR, Jump, Step


class Program:
    def __init__(self, ir: IR) -> None:
        self.ir = ir
        self.steps: dict[str, Step] = {step.id: step for step in ir.steps}
        self.gates = [step for step in ir.steps if step.goal_gate]
        self.edges: dict[str, list[Jump]] = defaultdict(list)
        self.retries: dict[str, Jump] = {}
        self.gate_jumps: set[tuple[str, str]] = set()
        self._numbers: dict[int, int] = {}
        for number, jump in enumerate(ir.control_flow):
            self._numbers[id(jump)] = number
            if jump.action == "edge":
                self.edges[jump.step].append(jump)
            elif jump.action == "retry_target":
                self.retries[jump.step] = jump
            else:
                self.gate_jumps.add((jump.step, jump.jump_to))

    def number_of(self, jump: Jump) -> int:
        """Its place in `control_flow`, by which a checkpoint counts it."""
        return self._numbers[id(jump)]

    def choices(self, step_id: str) -> list[str]:
        return sorted({jump.choice for jump in self.edges[step_id] if jump.choice})

    def takes_text(self, step_id: str) -> bool:
        return any(jump.freeform for jump in self.edges[step_id])
