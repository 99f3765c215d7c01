"""Learning a regular language from valid texts, with the rate at which they go each way."""

import math
import string
from collections.abc import Iterator, Mapping

from satisfit import DirectTask, Rng
from satisfit.distributions.texts import text_schema, texts_in
from satisfit_plugins.regular.distribution import Regular, even_chances
from satisfit_plugins.regular.induction import induce
from satisfit_plugins.regular.machine import DONE, Machine, by_target, counted, explored, machine_of
from satisfit_plugins.regular.printing import pattern_of

_STRENGTHS = (0.5, 4.0, 32.0)
"""How many texts per symbol the even chances are worth, when a state's own counts are mixed with them."""
_SKEW = 3.0
"""The nats that it takes to say that a state is skewed, so that chance seldom makes one so."""


def learn_regular(task: DirectTask) -> Iterator[Regular]:
    """The language has the shortest description among those tried, which is a heuristic choice."""
    texts = dict(zip(texts_in(task.table), task.table.weights.tolist(), strict=True))
    private = task.table.schema.columns[0].private and not task.keep_records
    texts = dict.fromkeys(texts, 1.0) if private else texts
    found = induce(texts, task.rng, private=private)
    machine = _product(found.machine, found.guide)
    counts, chances, length = counted(machine, texts.items()), [], float(len(found.pattern))
    for moves, own, even in zip(machine, counts, even_chances(machine), strict=True):
        rates, cost = _rates(_spread(moves, own) if private else own, even)
        chances.append(rates)
        length += cost
    yield Regular(task.table.schema, found.pattern, machine, chances, length)


def _product(machine: Machine, guide: Machine) -> Machine:
    """The language of `machine`, in states that also tell where `guide` is, for as long as it follows."""

    def moves(state: tuple[int, int]) -> dict[str, tuple[int, int]]:
        guided = {} if state[1] == DONE else guide[state[1]]
        return {symbol: (to, guided.get(symbol, DONE)) for symbol, to in machine[state[0]].items()}

    return explored((0, 0), moves)


def _spread(moves: Mapping[str, int], counts: Mapping[str, float]) -> dict[str, float]:
    """The same for all the symbols that lead to one state, so that none can be told from the chances."""
    groups = by_target(moves).values()
    return {
        own: sum(counts.get(s, 0) for s in symbols) / len(symbols) for symbols in groups for own in symbols
    }


def _rates(counts: Mapping[str, float], even: Mapping[str, float]) -> tuple[dict[str, float], float]:
    """A state's chances, and their length. They are the even ones, unless a Dirichlet prior fits better."""
    total = sum(counts.values())
    if min(even.values()) == 0:  # One way on has too few texts, beside the others, for a float.
        even = dict.fromkeys(even, 1 / len(even))

    def fit(rates: Mapping[str, float]) -> float:
        return -sum(count * math.log(rates[symbol]) for symbol, count in counts.items())

    best, shortest = dict(even), fit(even)
    flat = dict.fromkeys(even, 1 / len(even))
    for base, strength in ((flat, _STRENGTHS[0]), *((even, own) for own in _STRENGTHS)):
        mass = strength * len(base)
        prior = {symbol: mass * chance for symbol, chance in base.items()}
        each = sum(math.lgamma(count + prior[s]) - math.lgamma(prior[s]) for s, count in counts.items())
        if (length := _SKEW + math.lgamma(total + mass) - math.lgamma(mass) - each) < shortest:
            best = {symbol: (counts.get(symbol, 0) + own) / (total + mass) for symbol, own in prior.items()}
            shortest = length
    return best, max(0.0, shortest - fit(best))


def random_regular(n: int, *, rng: Rng) -> Regular:
    """Uniform on a language of `n` parts: words to choose from, digits, letters and signs, some optional."""

    def word() -> str:
        return "".join(rng.choice(list(string.ascii_uppercase), rng.integers(1, 4)))

    def part() -> str:
        kinds = (
            f"({'|'.join(word() for _ in range(rng.integers(2, 5)))})",
            str(rng.choice(["[0-9]", "[1-9]", "[0-5]", "[0-9]{1,2}"])),
            f"[a-{rng.choice(list('cdf'))}]",
            str(rng.choice(list("-_/:"))) + word(),
        )
        return kinds[rng.integers(len(kinds))]

    parts = [part(), *(f"({part()})?" if rng.random() < 0.35 else part() for _ in range(n - 1))]
    machine = machine_of("".join(parts))
    return Regular(text_schema("text"), pattern_of(machine), machine, even_chances(machine))
