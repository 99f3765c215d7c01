"""The reduction of Theorem 1.5, run: generators get samples, and their draws are scored as forgeries."""

from collections.abc import Sequence
from dataclasses import dataclass

from satisfit import (
    Bits,
    DirectClass,
    Progress,
    Registry,
    Rng,
    SatisfitError,
    TooHardError,
    clopper_pearson,
    row_keys,
    settle,
    stream,
)
from satisfit_plugins.hardness import attacks
from satisfit_plugins.hardness.attacks import Attack, Game
from satisfit_plugins.hardness.classes.formula import Assignments
from satisfit_plugins.hardness.classes.instance import Instance, Score
from satisfit_plugins.hardness.classes.monotone import Monotone2CNF
from satisfit_plugins.hardness.learners import EasyTarget, NotRunError, learn_and_draw, reason_for, within
from satisfit_plugins.hardness.signatures.circuit import require_room
from satisfit_plugins.hardness.signatures.keys import Key, make_key
from satisfit_plugins.hardness.signatures.scheme import Scheme, new_seed
from satisfit_plugins.hardness.signatures.verifier import Verifier
from satisfit_plugins.hardness.wires import learn_wires

_BOUND_DELTA = 0.05


@dataclass(frozen=True)
class Entry:
    """One generator's result. `role` is `trapdoor`, `baseline`, `learner` or `control`.

    With no `score` it was not run, and `note` says why.
    """

    name: str
    role: str
    score: Score | None = None
    note: str = ""

    @property
    def outcome(self) -> str:
        if self.score is None:
            return "not run"
        if self.role in ("trapdoor", "control"):
            return "succeeded" if 2 * self.score.fresh > self.score.draws else "failed"
        return "forged" if self.score.fresh else "no forgery"


@dataclass(frozen=True)
class Reduction:
    """`seen_share` is the share of all messages that occur among the samples."""

    instance: Instance
    samples: int
    draws: int
    seen_share: float
    seed: int
    entries: list[Entry]

    def tv_at_least(self, entry: Entry) -> float | None:
        """A generator's total variation from uniform on the satisfying assignments, at 95% confidence.

        The target yields fresh valid pairs at a known rate, and the generator is at least its shortfall away.
        """
        if entry.score is None or entry.role == "control":
            return None
        _, most_fresh = clopper_pearson(entry.score.fresh, entry.score.draws, 2 * _BOUND_DELTA)
        return max(0.0, 1 - self.seen_share - self.instance.formula.eta - most_fresh)


class _Referee:
    def __init__(self, game: Game, key: Key, draws: int, seed: int, registry: Registry, timeout: float):
        self.game, self.key, self.draws, self.seed = game, key, draws, seed
        self.registry, self.timeout = registry, timeout

    def judged(self, name: str, role: str, draws: Assignments, note: str = "") -> Entry:
        return Entry(name, role, self.game.instance.score(draws, self.game.seen), note)

    def trapdoor(self, game: Game, count: int, rng: Rng) -> Assignments:
        return game.instance.sample(self.key, count, seed=new_seed(rng))

    def attack(self, name: str, role: str, attack: Attack) -> Entry:
        try:
            return self.judged(name, role, attack(self.game, self.draws, stream(self.seed, name)))
        except TooHardError as error:
            return Entry(name, role, note=reason_for(error))

    def learner(self, name: str) -> Entry:
        try:
            rows = self.game.instance.formula.explicit(self.game.samples)
            learned = within(self.timeout, learn_and_draw, name, rows, self.draws, self.registry, self.seed)
        except (TooHardError, NotRunError) as error:
            return Entry(name, "learner", note=reason_for(error))
        return self.judged(name, "learner", learned.draws, learned.note)

    def wires(self, name: str, role: str, game: Game) -> Entry:
        if isinstance(game.instance.formula, Monotone2CNF):
            return Entry(name, role, note="it reads wires, and this class has clouds instead")
        try:
            learned = within(self.timeout, learn_wires, game.samples, self.draws, stream(self.seed, "wires"))
        except NotRunError as error:
            return Entry(name, role, note=str(error))
        return Entry(name, role, game.instance.score(learned.draws, game.seen), learned.note)

    def broken_game(self) -> Game:
        own = self.game.instance
        broken = Instance(Verifier(own.scheme.broken()), own.formula.name)
        return Game(broken, broken.sample(self.key, len(self.game.samples), seed=self.seed))

    def without_hash(self) -> Entry:
        """The attack needs no samples, so any message that it signs is fresh."""
        name, rng = "signature first, no hash", stream(self.seed, "no hash")
        unhashed = Instance(Verifier(Scheme(self.key.modulus, "none")), self.game.instance.formula.name)
        draws = attacks.signature_first(Game(unhashed, []), self.draws, rng)
        return Entry(name, "control", unhashed.score(draws))

    def easy_product(self) -> Entry:
        target = EasyTarget(None, self.registry, self.seed)
        rows = target.sample(len(self.game.samples))
        draws = attacks.product_draws(rows, self.draws, stream(self.seed, "easy"))
        return Entry(f"independent bits on {target.title}", "control", _easy_score(target, rows, draws))

    def easy_learner(self, name: str) -> Entry:
        try:
            sizes = len(self.game.samples), self.draws
            return within(self.timeout, _learn_easy, name, *sizes, self.registry, self.seed)
        except NotRunError as error:
            return Entry(f"{name} on an easy target", "control", note=str(error))


def _easy_score(target: EasyTarget, rows: Bits, draws: Bits) -> Score:
    seen, valid = set(row_keys(rows).tolist()), draws[target(draws)]
    fresh = [key for key in row_keys(valid).tolist() if key not in seen]
    return Score(len(draws), len(valid), None, len(fresh), len(set(fresh)))


def _learn_easy(name: str, samples: int, draws: int, registry: Registry, seed: int) -> Entry:
    target = EasyTarget(name, registry, seed)
    rows = target.sample(samples)
    learned = learn_and_draw(name, rows, draws, registry, seed)
    return Entry(f"{name} on {target.title}", "control", _easy_score(target, rows, learned.draws))


def _chosen(learners: Sequence[str] | None, registry: Registry) -> list[str]:
    able = [name for name, own in registry.classes.items() if isinstance(own, DirectClass) or own.densifier]
    for name in learners or ():
        if name not in able:
            raise SatisfitError(
                f"no learner {name!r} is installed. Choose from: {', '.join(able) or 'none'}."
            )
    return able if learners is None else list(dict.fromkeys(learners))


def run_reduction(
    bits: int = 6,
    *,
    hard_class: str = "two-halfspaces",
    hash_name: str = "mini",
    message_bits: int | None = None,
    samples: int = 1000,
    draws: int = 200,
    learners: Sequence[str] | None = None,
    wires: bool = True,
    timeout: float = 60,
    seed: int | None = None,
    registry: Registry | None = None,
    progress: Progress = lambda message: None,
) -> Reduction:
    """Give `samples` satisfying assignments to each generator, and score `draws` of its own.

    `learners` names classes for `satisfit.learn`; by default, every one in the registry that can be learned.
    Each has `timeout` seconds here, and as many on an easy target. The key comes from the seed.
    With `wires`, so has the learner of that name, whose easy target is the same scheme with its hash ignored.
    """
    if samples < 2 or draws < 1 or not 0 < timeout <= 10**6:
        raise SatisfitError(
            "give at least 2 samples, at least 1 draw, and a timeout above 0 and up to 1e6 seconds."
        )
    registry, seed = registry or Registry.installed(), settle(seed)
    names = _chosen(learners, registry)
    key = make_key(bits, seed=seed)
    progress("building the formula")
    instance = Instance(Verifier(Scheme(key.modulus, hash_name, message_bits)), hard_class)
    require_room(draws, instance.verifier.circuit.variables)
    game = Game(instance, instance.sample(key, samples, seed=seed))
    referee = _Referee(game, key, draws, seed, registry, timeout)

    def entered(task: str, name: str) -> str:
        progress(f"{task}: {name}")
        return name

    entries = [referee.attack("trapdoor (has the key)", "trapdoor", referee.trapdoor)]
    for name, attack in attacks.baselines(instance).items():
        entries.append(referee.attack(entered("baseline", name), "baseline", attack))
    entries += [referee.learner(entered("learner", name)) for name in names]
    if wires:
        entries.append(referee.wires(entered("learner", "wires"), "learner", game))
        name = entered("control", "wires, hash ignored")
        entries.append(referee.wires(name, "control", referee.broken_game()))
    entries.append(referee.attack("factor N, then sign", "control", attacks.factor_and_sign))
    entries += [referee.without_hash(), referee.easy_product()]
    entries += [referee.easy_learner(entered("easy target", name)) for name in names]
    seen_share = len(game.seen) / (1 << instance.scheme.message_bits)
    return Reduction(instance, samples, draws, seen_share, seed, entries)
