"""The checks pass what is right, and say what is wrong with what is not."""

import random
from dataclasses import replace
from fractions import Fraction
from importlib import metadata

import numpy as np
import pytest

import satisfit
import toys
from kit.showcases import SHOWCASES
from satisfit import Candidate, ConceptClass, Constraint, Estimate, Part, Revision, Schema, Space, Table
from satisfit.conditions import Listed, Truth, parse
from satisfit.distributions.toolkit import Toolkit
from satisfit.testing import (
    CheckError,
    RoundingOracle,
    check_codec,
    check_counter,
    check_densifier,
    check_distribution,
    check_generator,
    check_plugin,
    check_proposer,
    check_sq_learner,
    run_checks,
    small_space,
    true_share,
)
from toys import Subcube

CUBE = Space.cube(10)
RULE = Subcube(10, ((0, 1), (4, 0), (7, 1), (8, 1)))
TOOLS = {"counter": toys.count, "generator": toys.generate}
BUILT_IN = [point.name for point in metadata.distribution("satisfit").entry_points.select(group="satisfit")]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_plugin_passes(name):
    tables = [SHOWCASES[name]()] if name in SHOWCASES else []
    assert [outcome for outcome in run_checks(name, tables=tables) if outcome.status != "passed"] == []


@pytest.mark.parametrize(
    ("kind", "densifier", "options"),
    [
        ("ltf", "smallest-halfspace", {"log2_density": -7}),
        ("dnf", "term-growth", {"terms": 3, "width": 8}),
        ("cnf", "clause-search", {"clauses": 24, "width": 2}),
        ("junta", "junta-search", {"relevant": 8, "density": 0.02}),
        ("junta", "affine-hull", {"parities": 6}),
    ],
)
def test_built_in_densifiers_pass_on_targets_that_the_whole_cube_would_fail(kind, densifier, options):
    toolkit, space = Toolkit(satisfit.Registry.installed()), Space.cube(14)
    target = satisfit.generate(kind, 14, seed=0, **options).concept
    assert true_share(target, space) < 0.03
    code = toolkit.bind("densifier", toolkit.registry.part("densifier", densifier), space)
    assert check_densifier(code, [target], space, counter=toolkit.counter, generator=toolkit.generator)


@pytest.mark.parametrize("trait", [None, "categorical", "weighted"])
def test_enumeration_agrees_with_the_product_rule(trait):
    space, literals = small_space(10, trait), ((0, 1), (2, 0), (4, 0), (9, 1))
    assert true_share(Subcube(10, literals), space) == space.share(dict(literals))


def miscounting(error, **accuracy):
    return lambda g, space, **_: Estimate(error(true_share(g, space)), **accuracy)


@pytest.mark.parametrize(
    ("counter", "message"),
    [
        (
            miscounting(lambda share: share + Fraction(2, 1024)),
            "66 rows where enumeration finds 64.*be exact",
        ),
        (miscounting(lambda share: 2 * share, epsilon=0.05, delta=0.001), r"2 times the truth.*5 of 5"),
        (miscounting(lambda share: share * Fraction(106, 100), epsilon=0.05), "claims to be within 5.00%"),
        (miscounting(lambda share: share, epsilon=0.5), "was asked for epsilon=0.05"),
        (lambda g, space, **_: 64, "Return an Estimate"),
    ],
)
def test_a_wrong_counter_fails(counter, message):
    with pytest.raises(CheckError, match=message):
        check_counter(counter, [RULE], CUBE)


def test_a_counter_that_uses_its_whole_allowance_passes():
    counter = miscounting(lambda share: share * Fraction(104, 100), epsilon=0.05)
    assert "5 of 5 estimates" in check_counter(counter, [RULE], CUBE)


def test_a_counter_that_is_always_a_little_low_fails_at_the_epsilon_of_learn():
    def low(g, space, *, epsilon, delta, rng):
        return Estimate(true_share(g, space) * Fraction(rng.uniform(0.97, 0.971)), epsilon, delta)

    with pytest.raises(CheckError, match=r"epsilon that `learn` uses.*0\.97\d* times.*within 0\.20%"):
        check_counter(low, [RULE], CUBE)


SOURCES = {
    "own": lambda rng: rng,
    "spawned": lambda rng: rng.spawn(1)[0],
    "fixed": lambda rng: np.random.default_rng(7),
    "fresh": lambda rng: np.random.default_rng(),
    "global": lambda rng: np.random.default_rng(np.random.randint(1 << 30)),
    "stdlib": lambda rng: np.random.default_rng(random.getrandbits(30)),
}


def drawing_from(source):
    """One part of each role. Those that learn give the same result whatever they draw."""

    def counter(g, space, *, epsilon, delta, rng):
        share = true_share(g, space) / Fraction(1 + epsilon * source(rng).uniform(0.1, 0.9))
        return Estimate(share, epsilon, delta)

    def generator(g, space, *, epsilon):
        return lambda count, rng: toys.generate(g, space, epsilon=epsilon)(count, source(rng))

    def densifier(task):
        source(task.rng).random()
        return toys.densify(task)

    def learner(oracle, lesson):
        source(lesson.rng).random()
        return toys.eliminate(oracle, lesson)

    def proposer(contrast):
        source(contrast.rng).random()
        return []

    def target(n, *, rng):
        return toys.random_subcube(n, rng=source(rng))

    parts = {"counters": counter, "generators": generator, "densifiers": densifier, "sq_learners": learner}
    return toys.registry(
        proposers=[Part("mine", proposer, concept="*")],
        concept_classes=[ConceptClass("mine", codec=Subcube, random_target=target)],
        **{hook: [Part("mine", code, concept="subcube")] for hook, code in parts.items()},
    )


@pytest.mark.parametrize("source", SOURCES)
def test_each_role_has_to_use_its_rng(source):
    outcomes = run_checks("extra", registry=drawing_from(SOURCES[source]))
    failures = {o.subject.removesuffix(" mine"): o.detail for o in outcomes if o.status == "failed"}
    random_roles = {"counter", "generator", "random target"}
    every_role = random_roles | {"densifier", "sq-learner", "proposer"}
    assert set(failures) == {"own": set(), "spawned": set(), "fixed": random_roles}.get(source, every_role)
    assert all("`rng`" in detail for detail in failures.values())


def test_a_generator_that_seeds_itself_once_fails():
    def generator(g, space, *, epsilon):
        own = np.random.default_rng(7)
        return lambda count, rng: toys.generate(g, space, epsilon=epsilon)(count, own)

    with pytest.raises(CheckError, match="in the same rows whatever its `rng`"):
        check_generator(generator, [RULE], CUBE)


def offering(text, length=5.0):
    return lambda contrast: (
        [Constraint(parse(text, contrast.schema), length)] * ("x0" in contrast.schema.places)
    )


def spoiling(contrast):
    contrast.draws.codes[:] = 0
    return []


def memorising(*names):
    """A table of the combinations seen, at no cost."""

    def propose(contrast):
        if set(names) <= set(contrast.schema.places):
            cells = [
                np.array(contrast.schema.column(name).levels)[contrast.rows.cells(name)] for name in names
            ]
            yield Constraint(Listed(names, tuple(sorted(set(map(tuple, np.transpose(cells).tolist()))))))

    return propose


@pytest.mark.parametrize(
    ("proposer", "message"),
    [
        (offering("x0 requires x1"), r"x0 requires x1`, which \d\d% of the rows break"),
        (offering("x6 requires x7", -1.0), "of length -1"),
        (lambda contrast: [Constraint(Truth("ghost"))], "a column that the table lacks"),
        (lambda contrast: [Truth("x0")], "Yield a Constraint"),
        (lambda contrast: [Revision((), (Constraint(Truth("x0")),))], "not among `contrast.constraints`"),
        (spoiling, "changes the rows or the draws"),
        (memorising("x0", "c0", "c1", "c2", "n0"), "on independent columns.*Its length must pay"),
        (memorising("name", "city"), "lists 60 of them"),
    ],
)
def test_a_wrong_proposer_fails(proposer, message):
    with pytest.raises(CheckError, match=message):
        check_proposer(proposer)


def tampering(change):
    def generator(g, space, *, epsilon):
        def sample(count, rng):
            rows = toys.generate(g, space, epsilon=epsilon)(count, rng)
            change(rows, rng)
            return rows

        return sample

    return generator


def lean(rows, rng):
    rows[:, 2] = rng.random(len(rows)) < 0.53


def lean_on_parity(rows, rng):
    rows[:, 2] ^= (rows[:, 1:4].sum(axis=1) % 2 == 0) & (rng.random(len(rows)) < 0.06)


def stray(rows, rng):
    rows[5000::5000, 0] = 0


def stutter(rows, rng):
    rows[1::2] = rows[:-1:2]


def ignore_the_seed(rows, rng):
    rows[:] = rows[random.sample(range(len(rows)), len(rows))]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lean, r"not uniform: rows with x3=1 came 26,\d+ times in 50,000, not about 25,000"),
        (lean_on_parity, "not uniform: rows that earlier draws favoured"),
        (stray, "draws 9 invalid rows in 50,000, such as 0"),
        (stutter, "not uniform: the same row twice running"),
        (ignore_the_seed, "other rows for the same seed"),
    ],
)
def test_a_wrong_generator_fails(change, message):
    with pytest.raises(CheckError, match=message):
        check_generator(tampering(change), [RULE], CUBE)


def test_a_generator_has_to_follow_the_weights_and_refuse_the_empty_set():
    with pytest.raises(CheckError, match=r"weighted.*rows with x10=1"):
        check_generator(
            lambda g, space, epsilon: toys.generate(g, CUBE, epsilon=epsilon),
            [RULE],
            small_space(10, "weighted"),
        )
    with pytest.raises(CheckError, match="no EmptySetError"):
        check_generator(lambda g, space, epsilon: space.draw, [replace(RULE, empty=True)], CUBE)


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        ([Subcube(10, (*RULE.literals, (9, 1)))], "drops valid rows: its best g holds 50.0% of the target"),
        ([Subcube(10)], "too loose: the target fills 6.25%"),
        ([], "no candidate"),
    ],
)
def test_a_wrong_densifier_fails(candidates, message):
    with pytest.raises(CheckError, match=message):
        check_densifier(lambda task: map(Candidate, candidates), [RULE], CUBE, **TOOLS)


def test_a_learner_that_trusts_exact_answers_fails_under_rounding():
    def trusting(oracle, lesson):
        yield Subcube(10, toys.nearly_constant(oracle.positive_mean(lambda rows: rows), 1e-9))

    assert "error at most 0.0%" in check_sq_learner(toys.eliminate, [RULE], CUBE, **TOOLS)
    with pytest.raises(CheckError, match=r"rounded towards zero.*errs on 43\.8% of g"):
        check_sq_learner(trusting, [RULE], CUBE, **TOOLS)


@pytest.mark.parametrize("rounding", ["to a grid", "towards zero"])
def test_the_rounding_oracle_errs_but_within_its_tolerance(rounding):
    g = Subcube(10, RULE.literals[:1])
    oracle = RoundingOracle(RULE, g, CUBE, np.random.default_rng(0), tolerance=0.01, rounding=rounding)
    inside = satisfit.cube(10)[g(satisfit.cube(10))]
    truth = (inside[:, :5] * np.where(RULE(inside), 1, -1)[:, None]).mean(axis=0)
    answer = oracle.over(lambda rows: rows[:, :5]).query(lambda points, label: points * float(label))
    assert 0.001 < abs(answer - truth).max() <= 0.01 + 1e-12


@pytest.mark.parametrize(
    ("method", "code", "message"),
    [
        ("to_json", lambda self: {"n": 10, "literals": self.literals[1:], "empty": False}, "JSON.*changes"),
        ("to_json", lambda self: {"n": np.int64(10)}, "not plain JSON"),
        ("restrict", lambda self, fixed: self, "restricted to .* is wrong on"),
        ("expression", lambda self: Subcube(10).expression(), "the expression of .* accepts 0000000000"),
        ("conjoin", lambda self, other: Subcube(10), "conjoined with"),
    ],
)
def test_a_wrong_codec_fails(method, code, message):
    faulty = type("Faulty", (Subcube,), {"__call__": lambda self, rows: RULE(rows), method: code})
    with pytest.raises(CheckError, match=message):
        check_codec([faulty(10, RULE.literals)], CUBE)


class Coins(satisfit.Distribution):
    """Three coins, with one bias in the scores and perhaps another in the draws."""

    kind, schema = "coins", Schema.boolean(3)

    def __init__(self, heads=0.3, tails=0.7, drawn=0.3):
        self.heads, self.tails, self.drawn = heads, tails, drawn

    def log_prob(self, table):
        return np.log(np.array([self.tails, self.heads, 1])[table.codes]).sum(axis=1)

    def sampler(self, given=None):
        known = np.full(3, -1) if given is None else given.codes
        return lambda count, rng: Table.of(
            self.schema, np.where(known < 0, rng.random((count, 3)) < self.drawn, known).astype(np.int16)
        )

    def to_json(self):
        return vars(self)

    @classmethod
    def from_json(cls, data, schema, rule):
        return cls(**data)

    describe = description_length = None


def test_a_distribution_has_to_sum_to_one_and_follow_its_scores():
    assert "scores sum to 1" in check_distribution(Coins())
    with pytest.raises(CheckError, match=r"all 8 rows sum to 1\.331"):
        check_distribution(Coins(tails=0.8))
    with pytest.raises(CheckError, match="do not follow the scores: rows with x1=0"):
        check_distribution(Coins(drawn=0.33))


def test_the_command_names_each_failing_part_and_exits_with_one(cli):
    parts = [
        Part("doubling", miscounting(lambda share: 2 * share), concept="subcube"),
        Part("crashing", lambda g, space, **_: 1 / 0, concept="subcube"),
        Part("right", toys.count, concept="subcube", spaces=("weighted",)),
    ]
    registry = toys.registry(counters=parts)
    outcome = cli("plugins", "check", "extra", "--json", registry=registry)
    assert (outcome.code, outcome.json["passed"], outcome.json["failed"]) == (1, 2, 2)
    with pytest.raises(
        CheckError, match=r"(?s)counter doubling: .*crashing: ZeroDivisionError.*test_checks\.py"
    ):
        check_plugin("extra", registry=registry)
