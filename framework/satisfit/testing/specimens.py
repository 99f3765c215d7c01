"""The concepts that a class's parts are tried on."""

from collections.abc import Callable
from typing import Any

from satisfit import expression as ex
from satisfit.base.arrays import Rng
from satisfit.base.errors import TooHardError
from satisfit.base.seeds import stream
from satisfit.data.space import Space
from satisfit.distributions.storage import encode_concept
from satisfit.distributions.toolkit import Toolkit
from satisfit.rules.compound import Conjunction, Predicate
from satisfit.rules.concept import Concept
from satisfit.rules.parts import Setting
from satisfit.rules.targets import call_in
from satisfit.testing.codec import plain_json, random_assignment
from satisfit.testing.enumeration import draw_from, listed, require, true_share
from satisfit.testing.learners import make_task
from satisfit.testing.randomness import require_seeded

_DRAWN = 8


def random_conjunction(n: int, *, rng: Rng) -> Conjunction:
    """An inequality, a clause and a parity, on bits that overlap. No class owns conjunctions."""

    def bits(count: int) -> tuple[int, ...]:
        return tuple(sorted(rng.choice(n, count, replace=False).tolist()))

    weights = rng.integers(1, 5, 6).tolist()
    parts = (
        ex.Threshold(bits(6), tuple(-weight for weight in weights), -(sum(weights) // 2)),
        ex.Or(tuple(ex.Literal(bit, int(rng.integers(2))) for bit in bits(3))),
        ex.Parity(bits(3), int(rng.integers(2))),
    )
    return Conjunction(n, tuple(Predicate(n, part) for part in parts))


class Specimens:
    """Makes concepts from the random targets that classes announce."""

    def __init__(self, toolkit: Toolkit, seed: int) -> None:
        self._toolkit, self._registry, self._seed = toolkit, toolkit.registry, seed

    def targets(self, kind: str, space: Space) -> list[Concept]:
        """The three sparsest of some random targets that are not empty, and the densest."""
        make, made = self._maker(kind)
        drawn = [call_in(space, make, rng) for rng in self._streams()]
        for concept in drawn:
            require(
                (concept.kind, concept.n) == (made, space.n),
                f"for '{kind}' on {space.n} bits, random_target gives '{concept.kind}' on {concept.n}",
            )
        ranked = sorted((share, at) for at, own in enumerate(drawn) if (share := true_share(own, space)))
        if not ranked:
            raise TooHardError(f"all {_DRAWN} random targets of '{kind}' are empty in this space")
        return [drawn[at] for _, at in ranked[:3] + ranked[3:][-1:]]

    def _streams(self) -> list[Rng]:
        return [stream(self._seed, "specimen", str(number)) for number in range(_DRAWN)]

    def _maker(self, kind: str) -> tuple[Callable[..., Any], str]:
        """The class's random target, and the kind of what that returns."""
        if kind == Conjunction.kind:
            return random_conjunction, kind
        owner = self._registry.concept_class(kind)
        made = self._registry.resolve(owner.codec).kind
        if owner.random_target is not None:
            return self._toolkit.settings.bind(self._registry.resolve(owner.random_target), ("target",)), made
        if made == Conjunction.kind:
            return random_conjunction, made
        raise TooHardError(f"the class '{kind}' announces no random_target to try it on")

    def check_random_target(self, kind: str, space: Space) -> str:
        """Check that the class's random targets are decided by their `rng`, and vary with it."""
        make, _ = self._maker(kind)

        def text(rng: Rng) -> str:
            target = call_in(space, make, rng)
            data = encode_concept(target) if isinstance(target, Concept) else target.to_json()
            return plain_json(data, kind)

        require_seeded(text, f"the random_target of '{kind}'", "targets", self._seed)
        different = len(set(map(text, self._streams())))
        require(different > 1, f"the random_target of '{kind}' is the same for every seed. Use its `rng`.")
        return f"{different} different targets from {_DRAWN} seeds, and the same from the same"

    def concepts(self, kind: str, space: Space) -> list[Concept]:
        """Members of the class and their restrictions, down to the empty set and the whole space."""
        members = self._made_by_densifiers(kind, space) or self.targets(kind, space)
        rng, (rows, _) = stream(self._seed, "restrictions"), listed(space)
        valid = members[0](rows)
        assignments = [dict(enumerate(row.tolist())) for row in (*rows[valid][:1], *rows[~valid][:1])]
        restricted = [members[0].restrict(fixed) for fixed in assignments]
        restricted += [member.restrict(random_assignment(space, 2, rng)) for member in members[-2:]]
        return members + [concept for concept in restricted if concept.kind == members[0].kind]

    def _made_by_densifiers(self, kind: str, space: Space) -> list[Concept]:
        """A class with no random targets may still be the class of some densifier's g."""
        if kind == Conjunction.kind or self._registry.concept_class(kind).random_target:
            return []
        toolkit, rng, cube = self._toolkit, stream(self._seed, "made"), Space.cube(space.n)
        setting = Setting(space=cube, counter=toolkit.counter, generator=toolkit.generator, rng=rng)
        made = []
        for part in self._registry.parts("densifier").values():
            if part.produces == kind:
                for target in self.targets(part.concept, cube):
                    task = make_task(draw_from(target, cube, 2000, rng), setting)
                    made += [candidate.g for candidate in toolkit.bind("densifier", part, cube)(task)][:1]
        return made
