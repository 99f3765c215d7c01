"""The concept: one linear inequality over bits, with integer weights of any size."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from satisfit import Bits, Bools, Concept, Fixed, Names, subset_length
from satisfit.expression import Threshold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINE_WIDTH = 96
_MOST_BARS = 40


@dataclass(frozen=True)
class Halfspace(Concept):
    """The rows with `sum(weights[i] * row[i]) >= threshold`. Evaluation is exact."""

    kind = "ltf"
    weights: tuple[int, ...]
    threshold: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(map(operator.index, self.weights)))
        object.__setattr__(self, "threshold", operator.index(self.threshold))
        object.__setattr__(self, "n", len(self.weights))

    def __call__(self, rows: Bits) -> Bools:
        return self.totals(rows) >= self.threshold

    def totals(self, rows: Bits) -> NDArray[Any]:
        """Each row's weighted sum: `int64`, or Python integers where that could overflow."""
        return self._threshold.totals(rows)

    @cached_property
    def _threshold(self) -> Threshold:
        bits = tuple(bit for bit, weight in enumerate(self.weights) if weight)
        return Threshold(bits, tuple(self.weights[bit] for bit in bits), self.threshold)

    def reduced(self) -> "Halfspace":
        """The same set, with weights that have no common factor."""
        factor = math.gcd(*self.weights) or 1
        return Halfspace(tuple(weight // factor for weight in self.weights), -(-self.threshold // factor))

    def complement(self) -> "Halfspace":
        return Halfspace(tuple(-weight for weight in self.weights), 1 - self.threshold)

    def restrict(self, fixed: Fixed) -> "Halfspace":
        weights = tuple(0 if bit in fixed else weight for bit, weight in enumerate(self.weights))
        return Halfspace(weights, self.threshold - sum(self.weights[bit] for bit in fixed if fixed[bit]))

    def expression(self) -> Threshold:
        return self._threshold

    @property
    def _is_budget(self) -> bool:
        """Whether it reads better as `... <= capacity`, because most weights are negative."""
        return sum(weight < 0 for weight in self.weights) > sum(weight > 0 for weight in self.weights)

    def describe(self, names: Names) -> str:
        if not any(self.weights):
            return "every row" if self.threshold <= 0 else "no row"
        if self._is_budget:
            return self.complement().write_sum(names, f"<= {-self.threshold}")
        return self.write_sum(names, f">= {self.threshold}")

    def write_sum(self, names: Names, ending: str) -> str:
        """The weighted sum and then `ending`, wrapped between terms."""
        terms = [
            f"{'-' if weight < 0 else '+'} {f'{abs(weight)}*' * (abs(weight) != 1)}{names.bit(bit)}"
            for bit, weight in enumerate(self.weights)
            if weight
        ] or ["0"]
        lines = [terms[0].removeprefix("+ ").replace("- ", "-", terms[0][0] == "-")]
        for piece in (*terms[1:], ending):
            if len(lines[-1]) + len(piece) >= _LINE_WIDTH:
                lines.append(" ")
            lines[-1] += f" {piece}"
        return "\n".join(lines)

    def explain(self, rows: Bits, names: Names) -> list[str]:
        bound, totals = self.threshold, self.totals(rows).tolist()
        if self._is_budget:
            return [f"total {-total} is {bound - total} over the limit of {-bound}" for total in totals]
        return [f"total {total} is {bound - total} short of the {bound} needed" for total in totals]

    def description_length(self) -> float:
        """Which weights are not zero, then each of them and the threshold in a code for integers."""
        used = [weight for weight in self.weights if weight]
        positions = subset_length(self.n, len(used))
        return positions + sum(math.log(2 * abs(number) + 1) for number in (*used, self.threshold))

    def plot(self, figure: "Figure", names: Names) -> bool:
        """The heaviest weights as bars."""
        used = [bit for bit, weight in enumerate(self.weights) if weight]
        if not used or max(map(abs, self.weights)).bit_length() > 1000:
            return False
        sign, relation = (-1, "at most") if self._is_budget else (1, "at least")
        shown = sorted(used, key=lambda bit: -abs(self.weights[bit]))[:_MOST_BARS]
        figure.set_figheight(max(3, 1.2 + 0.2 * len(shown)))
        axes = figure.subplots()
        axes.barh(range(len(shown)), [float(sign * self.weights[bit]) for bit in shown])
        axes.set_yticks(range(len(shown)), [names.bit(bit) for bit in shown], fontsize=8)
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.set_xlabel(
            "weight" if len(shown) == len(used) else f"the {len(shown)} largest of {len(used)} weights"
        )
        axes.set_title(f"A row is valid if its weights add up to {relation} {sign * self.threshold}")
        return True

    def to_json(self) -> dict[str, Any]:
        return {"weights": list(self.weights), "threshold": self.threshold}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        if not isinstance(data["weights"], list):
            raise TypeError("a halfspace's weights are a list of integers")
        return cls(tuple(data["weights"]), data["threshold"])
