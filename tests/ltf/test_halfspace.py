from fractions import Fraction

import numpy as np
import pytest
from matplotlib.figure import Figure

from satisfit import Names, SatisfitError, Space, cube
from satisfit.engines.knapsack.counting import exact_count
from satisfit.testing import check_codec
from satisfit_plugins.ltf.halfspace import Halfspace
from satisfit_plugins.ltf.targets import random_band, random_halfspace

NAMES = Names.plain(Space.cube(3), ["tent", "stove", "map"])


@pytest.mark.parametrize("bits", [3, 23, 24, 52, 53, 63, 400])
def test_evaluation_is_exact_at_any_size_of_weight(bits):
    weights = (2**bits + 1, -(2**bits), 1, -3, 2**bits - 1)
    totals = [sum(weight for weight, bit in zip(weights, row, strict=True) if bit) for row in cube(5)]
    for threshold in totals:
        assert Halfspace(weights, threshold)(cube(5)).tolist() == [total >= threshold for total in totals]


def test_codecs_keep_the_function():
    rng = np.random.default_rng(0)
    concepts = [random_halfspace(8, rng=rng), Halfspace((0,) * 8, 1), Halfspace((10**30,) * 8, 3 * 10**30)]
    assert check_codec(concepts, Space.cube(8))
    assert check_codec([random_band(8, rng=rng)], Space.cube(8))


@pytest.mark.parametrize("weights", [[0.5], ["1"], "12", None, {}])
def test_damaged_json_is_refused(weights):
    with pytest.raises(TypeError):
        Halfspace.from_json({"weights": weights, "threshold": 0})


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (Halfspace((-5, -1, 0), -5), "5*tent + stove <= 5"),
        (Halfspace((-2, 3, 1), 2), "-2*tent + 3*stove + map >= 2"),
        (Halfspace((0, 0, 0), 0), "every row"),
        (Halfspace((0, 0, 0), 1), "no row"),
    ],
)
def test_the_rule_reads_as_an_inequality_in_the_users_names(rule, text):
    assert rule.describe(NAMES) == text


def test_a_failing_row_is_told_by_how_much():
    assert Halfspace((-5, -3, 0), -6).explain(cube(3)[3:4], NAMES) == ["total 8 is 2 over the limit of 6"]
    assert Halfspace((5, 3, 1), 6).explain(cube(3)[1:2], NAMES) == ["total 5 is 1 short of the 6 needed"]


def test_the_plot_shows_the_heaviest_weight_first():
    figure = Figure()
    assert Halfspace((-1, -5, 0), -5).plot(figure, NAMES)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["stove", "tent"]


@pytest.mark.parametrize(("n", "log2_density"), [(100, -0.5), (100, -18), (1500, -1200)])
def test_a_random_target_has_the_density_asked_for(n, log2_density):
    target = random_halfspace(n, rng=np.random.default_rng(0), max_weight=20, log2_density=log2_density)
    rows = exact_count(target.expression(), Space.cube(n))
    assert np.log2(float(Fraction(rows, 2 ** rows.bit_length()))) + rows.bit_length() - n == pytest.approx(
        log2_density, abs=0.5
    )


@pytest.mark.parametrize(
    "options", [{"signs": "up"}, {"relevant": 11}, {"max_weight": 0}, {"density": 2}, {"log2_density": 1}]
)
def test_a_bad_option_of_a_random_target_is_named(options):
    with pytest.raises(SatisfitError, match=next(iter(options))):
        random_halfspace(10, rng=np.random.default_rng(0), **options)
