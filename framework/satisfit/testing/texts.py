"""A class for texts: its count, draws, scores, statements and JSON, held to each other."""

import json
import math

import numpy as np

from satisfit.api import learn
from satisfit.conditions import holds
from satisfit.distributions.texts import TextDistribution, table_of
from satisfit.models.distances import distance
from satisfit.models.targets import generate
from satisfit.plugin.registry import Registry
from satisfit.testing.codec import plain_json
from satisfit.testing.enumeration import require
from satisfit.testing.frequencies import find_bias
from satisfit.testing.pipeline import saved_and_loaded

_DRAWS, _ROWS, _MOST_TV = 20_000, 5000, 0.1


def check_texts(distribution: TextDistribution, *, seed: int = 0) -> str:
    """Check that draws follow the scores and keep the statements, and that the scores survive JSON.

    A set of few texts is listed by its even draws, and then its count is checked and its scores summed.
    """
    rng, size = np.random.default_rng(seed), distribution.size()
    drawn = distribution.draw(_DRAWS, rng)
    require(len(drawn) == _DRAWS and all(drawn), f"{_DRAWS:,} draws are not that many texts")
    require(np.isfinite(distribution.log_probs(drawn)).all(), "it draws texts that it gives no finite score")
    for statement in distribution.statements():
        held = holds(statement.condition, table_of(distribution.schema, drawn))
        require(held.all(), f"the draw {drawn[held.argmin()]!r} breaks its own rule {statement.text()}")
    saved = json.loads(plain_json(distribution.to_json(), "the distribution"))
    loaded = type(distribution).from_json(saved, distribution.schema, None)
    same = np.allclose(loaded.log_probs(drawn[:1000]), distribution.log_probs(drawn[:1000]))
    require(same, "its scores change when it is saved and loaded")
    if size is None or size > _DRAWS:
        return f"{_DRAWS:,} draws keep its rule; its texts are too many to list"
    # So many even draws miss one of the texts less than once in 20,000 runs.
    even = distribution.draw(math.ceil(size * (math.log(size) + 10)), rng, even=True)
    texts = sorted({*even, *drawn})
    require(len(texts) == size, f"it counts {size:,} texts, but draws {len(texts):,} different ones")
    chances, places = np.exp(distribution.log_probs(texts)), {text: at for at, text in enumerate(texts)}
    require(abs(chances.sum() - 1) < 1e-6, f"the scores of its {size:,} texts sum to {chances.sum():.4f}")
    events = {
        f"texts with {first!r} at place {place + 1}": np.array([own[place:][:1] == first for own in texts])
        for place in range(max(map(len, texts)) + 1)
        for first in {own[place:][:1] for own in texts}
    }
    for subject, own, rates in (("draws", drawn, chances), ("even draws", even, np.full(size, 1 / size))):
        bias = find_bias(np.array([places[text] for text in own]), rates, events, texts.__getitem__, 1e-6)
        require(bias is None, f"its {subject} are biased: {bias}")
    return f"its {size:,} texts were listed; their scores sum to 1, and draws follow them"


def check_text_class(kind: str, registry: Registry, seed: int) -> str:
    """Check a random target, and the model that is learned from its draws."""
    target = generate(kind, 6, seed=seed, registry=registry)
    assert isinstance(target.distribution, TextDistribution)
    check_texts(target.distribution, seed=seed)
    rows = [[text] for text in target.distribution.draw(_ROWS, np.random.default_rng(seed))]
    model = saved_and_loaded(learn(rows, kind, seed=seed, registry=registry))
    assert isinstance(model.distribution, TextDistribution)
    tv = distance(target, model, draws=_ROWS, seed=seed).tv
    require(tv <= _MOST_TV, f"from {_ROWS:,} texts it reaches a total variation of {tv:.3f}, over {_MOST_TV}")
    return f"learned within a total variation of {tv:.3f}; {check_texts(model.distribution, seed=seed)}"
