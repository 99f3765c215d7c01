"""A verifier in one of the three classes, with its trapdoor sampler, its decoder and its score."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from satisfit import Rng, SatisfitError, stream
from satisfit_plugins.hardness.classes.formula import Assignments, HardFormula
from satisfit_plugins.hardness.classes.monotone import Monotone2CNF
from satisfit_plugins.hardness.classes.thresholds import QuadraticThreshold, TwoHalfspaces
from satisfit_plugins.hardness.signatures.circuit import require_room
from satisfit_plugins.hardness.signatures.keys import Key
from satisfit_plugins.hardness.signatures.scheme import Signed
from satisfit_plugins.hardness.signatures.verifier import Verifier

CLASSES: dict[str, type[HardFormula]] = {
    kind.name: kind for kind in (Monotone2CNF, TwoHalfspaces, QuadraticThreshold)
}


@dataclass(frozen=True)
class Score:
    """Counts of draws, each among the one before: those that satisfy the formula, that also decode to a valid
    signature, and whose message is also in no sample. `fresh_messages` counts the last without repeats.
    """

    draws: int
    satisfying: int
    verifying: int | None
    """None for a control that involves no signatures."""
    fresh: int
    fresh_messages: int


class Instance:
    """`hard_class` is a name in `CLASSES`. Monotone 2-CNF takes the option `cloud`."""

    def __init__(self, verifier: Verifier, hard_class: str, **options: int) -> None:
        if hard_class not in CLASSES:
            raise SatisfitError(f"{hard_class!r} is not a hard class. Choose from: {', '.join(CLASSES)}.")
        self.verifier, self.scheme = verifier, verifier.scheme
        self.formula = CLASSES[hard_class](verifier.circuit, **options)

    def encode(self, pairs: Sequence[Signed], rng: Rng) -> Assignments:
        """An assignment for each pair, made with no key. That of a valid pair satisfies the formula."""
        return self.formula.embed(self.verifier.run(pairs), rng)

    def sample(self, key: Key, count: int = 1, *, seed: int | None = None) -> Assignments:
        """The trapdoor sampler: sign uniform messages, and encode them.

        It is exactly uniform on the assignments that stand for a solution, and so within `formula.eta` of
        uniform on the satisfying ones.
        """
        if count < 0:
            raise SatisfitError(f"cannot draw {count} samples; ask for 0 or more.")
        require_room(count, self.verifier.circuit.variables)
        rng = stream(seed, "trapdoor")
        pairs = [self.scheme.sign(key, self.scheme.random_message(rng)) for _ in range(count)]
        return self.encode(pairs, rng)

    def decode(self, assignments: Assignments) -> list[Signed | None]:
        """The pair in each assignment, valid or not. A monotone assignment may hold none."""
        extracted = self.formula.extract(assignments, self.verifier.pair_bits)
        return [None if values is None else self.verifier.read(values) for values in extracted]

    def score(self, draws: Assignments, seen: Collection[int] = ()) -> Score:
        """Judge a generator's draws. `seen` holds the messages of the samples that it was given."""
        pairs = [pair for pair, holds in zip(self.decode(draws), self.formula(draws), strict=True) if holds]
        valid = [pair for pair in pairs if pair and self.scheme.verify(pair)]
        fresh = [pair.message for pair in valid if pair.message not in seen]
        return Score(len(draws), len(pairs), len(valid), len(fresh), len(set(fresh)))
