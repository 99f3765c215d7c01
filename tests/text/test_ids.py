"""A code that recurs is an id if each has its moment, and else part of a catalogue."""

import numpy as np
import pytest

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("count", "kind"), [(100, "key"), (50, "categorical")])
def test_many_codes_whose_rows_lie_together_or_share_a_day_are_ids(read, count, kind):
    case = np.repeat(np.arange(count), 12)
    shuffled, codes = RNG.permutation(case), np.char.add("case-", np.arange(count).astype(str))
    assert read({"x": codes[case]}).schema.column("x").kind == kind
    assert read({"x": codes[shuffled]}).schema.column("x").kind == "categorical"
    dated = read({"x": codes[shuffled], "opened": np.datetime64("2024-01-01") + shuffled})
    assert dated.schema.column("x").kind == kind


def test_sparse_numbers_that_determine_a_label_are_codes_unless_a_label_determines_them(read):
    codes, which = RNG.choice(np.arange(10_000, 99_999), 1500, replace=False), RNG.integers(1500, size=9000)
    table = {"x": codes[which], "y": np.array(list("abcde"))[which % 5]}
    assert read(table).schema.column("x").large
    assert read({"x": table["x"]}).schema.column("x").numeric
    priced = read(table | {"sku": np.char.add("P", which.astype(str))}).schema
    assert priced.column("x").numeric and priced.column("sku").large
