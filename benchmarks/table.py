"""The rows that a benchmark yields, and how they are printed."""

from typing import Literal, NamedTuple


class Row(NamedTuple):
    """One measured figure, with the bound that it should keep to, if any."""

    label: str
    value: float
    unit: str
    bound: Literal["<=", ">="] | None = None
    target: float | None = None

    def markdown(self) -> str:
        goal = ""
        if self.bound and self.target is not None:
            met = self.value <= self.target if self.bound == "<=" else self.value >= self.target
            goal = f"{'at most' if self.bound == '<=' else 'at least'} {self.target:g}{'' if met else ' (not met)'}"
        return f"| {self.label} | {float(f'{self.value:.3g}'):g} {self.unit} | {goal} |"
