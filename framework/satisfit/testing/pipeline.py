"""Learning end to end, and formats there and back."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from satisfit.api import learn
from satisfit.base.arrays import Rng
from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.base.files import write_text
from satisfit.base.seeds import stream
from satisfit.data.schema import Schema
from satisfit.data.space import Space
from satisfit.data.table import Table
from satisfit.distributions.distribution import Uniform
from satisfit.models.distances import distance
from satisfit.models.model import Model
from satisfit.models.sources import load
from satisfit.models.targets import generate
from satisfit.plugin.announcements import Format
from satisfit.plugin.registry import Registry
from satisfit.rules.concept import Concept, Formula
from satisfit.testing.codec import check_codec, require_same
from satisfit.testing.counting import check_counter, check_generator
from satisfit.testing.distributions import check_distribution
from satisfit.testing.enumeration import (
    GIVE_A_TABLE,
    UntestedError,
    draw_from,
    listed,
    quote,
    require,
    small_space,
    true_share,
    uniform_on,
)
from satisfit.testing.randomness import require_seeded

ROWS, LISTED_ROWS = 10_000, 1 << 14
RULE_TV = 0.05
"""The default epsilon of `learn`. So many rows show each of 10 bits' rows about ten times, or more."""
DIRECT_TV = 0.15
"""A density also has to estimate each row's chance, so it is allowed more."""


def check_learning(kind: str, targets: Sequence[Concept], space: Space, registry: Registry, seed: int) -> str:
    """Check that the class's default parts learn each target, and that the model file keeps it."""
    schema, worst = Schema.of_space(space), 0.0
    for target in targets:
        drawn = Table.from_bits(schema, draw_from(target, space, ROWS, stream(seed, "rows")))
        model = saved_and_loaded(learn(drawn, kind, seed=seed, registry=registry))
        rows, chances = uniform_on(target, space)
        tv = np.maximum(0, chances - np.exp(model.distribution.log_prob(Table.from_bits(schema, rows)))).sum()
        require(
            tv <= RULE_TV,
            f"from {ROWS:,} rows of {quote(target, space)} it learns {quote(model.concept, space)}, "
            f"at a total variation of {tv:.3f}, over {RULE_TV}",
        )
        worst = max(worst, tv)
    return f"{len(targets)} targets from {ROWS:,} rows each, within a total variation of {worst:.3f}"


def check_direct_target(kind: str, registry: Registry, seed: int) -> str:
    """Check a direct class's random target on four columns, and the model that is learned from its draws."""
    target = generate(kind, 4, seed=seed, registry=registry)
    check_distribution(target.distribution, seed=seed)
    drawn = Table.concatenate(list(target.batches(2 * ROWS, seed=seed)))
    model = saved_and_loaded(learn(drawn, kind, seed=seed, registry=registry))
    seen = check_distribution(model.distribution, seed=seed)
    tv = distance(target, model, draws=ROWS, seed=seed).tv
    require(tv <= DIRECT_TV, f"from {len(drawn):,} rows its total variation is {tv:.3f}, over {DIRECT_TV}")
    return f"learned within a total variation of {tv:.3f}; {seen}"


def check_direct_table(kind: str, registry: Registry, seed: int) -> str:
    """Check the model that a direct class learns from a skewed table of Booleans and categories."""
    space, rng = small_space(10, "categorical"), stream(seed, "skew")
    rows, _ = listed(space)
    masses = np.exp(rows @ rng.normal(size=space.n)) * (rows[:, 0] <= rows[:, 4])
    drawn = Table.from_bits(Schema.of_space(space), rng.choice(rows, ROWS, p=masses / masses.sum()))
    models = []

    def scores(rng: Rng) -> bytes:
        models.append(learn(drawn, kind, seed=seed, registry=registry))
        return models[-1].distribution.log_prob(drawn[:1000]).tobytes()

    require_seeded(scores, f"on a skewed table the learner of '{kind}'", "models")
    return check_distribution(saved_and_loaded(models[0]).distribution, seed=seed)


def check_table(kind: str, table: Table, registry: Registry, seed: int) -> str:
    """Check the model that a class learns from the author's rows, by enumeration if the space is small."""
    model = saved_and_loaded(learn(table, kind, seed=seed, registry=registry))
    accepted = table.weights[model.predict(model.read(table))].sum() / table.total
    require(accepted >= 1 - RULE_TV, f"its model accepts {accepted:.1%} of the rows that it was learned from")
    drawn = Table.concatenate(list(model.batches(1000, seed=seed)))
    require(model.predict(drawn).all(), "its model draws rows that it does not accept")
    seen, space = f"accepts {accepted:.1%} of the rows, and its own draws", model.schema.space
    if space.size > LISTED_ROWS or model.schema.large:
        return seen
    if not isinstance(rule := model.distribution, Uniform):
        return f"{seen}; {check_distribution(rule, seed=seed)}"
    if true_share(rule.concept, space) == 1:
        raise UntestedError(f"it learns no rule from them. {GIVE_A_TABLE} that obey one of its class.")
    check_codec([rule.concept], space, seed=seed)
    check_counter(rule.toolkit.counter, [rule.concept], space, seed=seed)
    check_generator(rule.toolkit.generator, [rule.concept], space, seed=seed)
    return f"{seen}; the rule is saved, counted and sampled rightly"


def check_format(form: Format, concepts: Sequence[Concept], space: Space, registry: Registry) -> str:
    """Check that each concept which the writer accepts is read back as the same function."""
    rows, written = listed(space)[0], 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"specimen{form.suffixes[0]}")
        for concept in concepts:
            try:
                write_text(path, registry.resolve(form.writer)(Formula(concept, space)))
            except SatisfitError:
                continue
            read = registry.resolve(form.reader)(path).concept
            on = f"{quote(concept, space)}, written and read,"
            require(read.n == space.n, f"{on} has {read.n} bits")
            require_same(read(rows), concept(rows), rows, on)
            written += 1
    if not written:
        raise TooHardError("the writer takes no concept of the plugin's own classes")
    return f"{written} concepts are written and read back the same"


def saved_and_loaded(model: Model) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        return load(Path(folder, "model.json"), registry=model.registry)
