"""Keys, names and free text are never stored or copied."""

import json
import re
import uuid

import numpy as np
import pytest

from satisfit import SatisfitError, Schema, Table
from satisfit.tables import read_cells, read_like, read_table, with_fresh_keys

RNG = np.random.default_rng(0)
WORDS = ["".join(RNG.choice(list("abcdefgh"), RNG.integers(4, 9))).title() for _ in range(400)]


def fresh(schema, sizes, seed=0):
    tables = [Table.of(schema, np.zeros((size, len(schema.discrete)), np.int16)) for size in sizes]
    filled = with_fresh_keys(tables, np.random.default_rng(seed))
    return [text for table in filled for text in table.texts[schema.columns[0].name]]


@pytest.mark.parametrize(
    ("keys", "shape"),
    [
        (range(1, 1001), r"1\d{3}"),
        ([f"ORD-{n:05}" for n in range(1, 1001)], r"ORD-\d{5}"),
        (RNG.choice(900_000, 1000, replace=False) + 100_000, r"[1-9]\d{5}"),
        (RNG.integers(10**17, 10**18, 1000), r"[1-9]\d{17}"),
        ([2**64 - 1 - n for n in range(1000)], r"1844674\d{13}"),
        ([f"[{'ABC'[n % 3]}%{n * 7:04}\\{'xyz'[n % 2]}]" for n in range(300)], r"\[[A-Z]%\d{4}\\[a-z]\]"),
        (
            [uuid.UUID(bytes=RNG.bytes(16), version=4) for _ in range(300)],
            r"[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}",
        ),
        ([f"{word}@{word[:2]}.invalid" for word in WORDS], r"[a-z._]+\d*@example\.(com|org|net)"),
    ],
)
def test_fresh_keys_are_new_distinct_and_of_the_same_shape(column, keys, shape):
    keys = set(map(str, keys))
    stored = json.dumps(column(sorted(keys), "the id").schema.to_json())
    assert not keys & set(re.findall(r'[^\s",]{4,}', stored))
    schema = Schema.from_json(json.loads(stored))
    drawn = fresh(schema, [300, 0, 200])
    assert all(re.fullmatch(shape, key) for key in drawn)
    assert drawn == fresh(schema, [300, 0, 200])
    assert len(set(fresh(schema, [3000, 2000], seed=1)) - keys) == 5000


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("c", WORDS[:100] * 3),
        ("c", [""] * 300 + [" ".join(WORDS[at : at + 4]) for at in range(5)]),
        ("c", [" ".join(WORDS[at : at + 7]) for at in range(40)] * 20),
        ("c", ["fine"] * 300 + [" ".join(WORDS[at : at + 5]) for at in range(40)]),
    ],
)
def test_unknown_words_and_free_text_become_placeholders(column, name, values):
    schema = column(values, name).schema
    assert list(filter(None, fresh(schema, [1, 999])))[:2] == [f"{name} 1", f"{name} 2"]
    assert not any(word in json.dumps(schema.to_json()) for word in WORDS)


def test_free_text_is_blank_at_the_rate_of_the_rows(column):
    assert np.mean(
        [not text for text in fresh(column(WORDS[:100] + [""] * 300).schema, [2000])]
    ) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("zone", [WORDS[int(at)] for at in 200 * RNG.random(5000) ** 4], "categorical"),
        ("zone_id", (200 * RNG.random(5000) ** 2).astype(int), "categorical"),
        ("comments", RNG.choice(90_000, 300), "integer"),
        ("country", WORDS[:50] * 60, "categorical"),
        ("income", RNG.choice(90_000, 300, replace=False), "integer"),
        ("income", np.sort(RNG.choice(90_000, 300, replace=False)), "integer"),
    ],
)
def test_many_categories_and_distinct_measurements_are_no_keys(column, name, values, kind):
    assert column(values, name).schema.columns[0].kind == kind


def test_recurring_long_keys_survive_exactly(column, cells):
    keys = [str(key) for key in RNG.integers(10**17, 10**18, 50)] * 20
    assert cells(column(keys, "account")) == keys


def test_partial_rows_keep_their_own_keys(column, saved):
    schema = column(range(1, 1001)).schema
    table = read_like(saved("c,flag\n1001,1\n,0\nmine,\n?,1\n"), schema)
    (filled,) = with_fresh_keys([table], RNG, keep=True)
    assert filled.texts["c"].tolist() == ["1001", "1002", "mine", "1003"]
    assert read_like(saved("flag\n1\n"), schema).codes.tolist() == [[1]]
    assert read_like([[1]], schema).codes.tolist() == [[1]]
    with pytest.raises(SatisfitError, match="holds keys or free text"):
        read_cells({"c": 5}, schema)


def test_a_table_of_names_alone_is_refused_with_a_fix_that_works(saved):
    path = saved("who\n" + "\n".join(WORDS[:50]))
    with pytest.raises(SatisfitError, match=r"only keys and free text.*--categorical who"):
        read_table(path)
    assert len(read_table(path, categorical=["who"]).schema.columns[0].levels) == 50


def test_only_some_columns_are_typed(saved):
    rows = "".join(f"{n},{n},{'inf' if n else 1}\n" for n in range(20))
    schema = read_table(saved("id,n,odd\n" + rows), only=["n"]).schema
    assert [column.kind for column in schema.columns] == ["key", "integer", "text"]
