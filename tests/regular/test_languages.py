"""The class `regular`, judged against enumeration and against Python's own regular expressions."""

import itertools
import re
from collections import Counter
from random import Random

import numpy as np
import pytest

import satisfit
from satisfit import SatisfitError, TooHardError
from satisfit.conditions.automata import Automaton
from satisfit.conditions.patterns import matches
from satisfit.testing import check_plugin
from satisfit_plugins.regular.machine import accepts, machine_of, sizes
from satisfit_plugins.regular.printing import pattern_of

CODES = "(AB|CD|EFG)-[0-9]{2,3}(-X)?"
SHORT = ["".join(text) for size in range(6) for text in itertools.product("ab-", repeat=size)]


def drawn(pattern, count=2000, seed=0):
    return Automaton.of(pattern).sample(count, np.random.default_rng(seed))


def random_pattern(random, depth=3):
    if not depth:
        return random.choice(["a", "b", "-", "[ab]", "[a-]", "ab"])
    one, other = (random_pattern(random, random.randrange(depth)) for _ in range(2))
    repeats = (f"({one}){sign}" for sign in ("?", "*", "+", "{2}", "{1,3}"))
    return random.choice([one + other, one + other, f"({one}|{other})", random.choice([*repeats]) + other])


@pytest.mark.parametrize("seed", range(3))
def test_automata_and_their_printed_patterns_match_what_the_pattern_does(seed):
    random = Random(seed)
    for pattern in (random_pattern(random) for _ in range(60)):
        automaton, machine = Automaton.of(pattern), machine_of(pattern)
        wanted = [bool(re.fullmatch(pattern, text)) for text in SHORT]
        assert matches(pattern, SHORT).tolist() == wanted, pattern
        assert [accepts(machine, text) for text in SHORT] == wanted, pattern
        assert matches(printed := pattern_of(machine), SHORT).tolist() == wanted, pattern
        assert len(printed) > 500 or machine_of(printed) == machine, pattern
        assert automaton.count() == (sizes(machine) or [None])[0]


def test_a_hostile_pattern_is_matched_at_once_or_refused():
    assert not matches("(a+)+(a|aa)*b", ["a" * 100_000]).any()
    with pytest.raises(TooHardError, match="too large"):
        Automaton.of("[ab]*a[ab]{30}")


@pytest.mark.parametrize(
    ("pattern", "size"),
    [
        (CODES, 3 * 1100 * 2),
        ("(blue|green|grey|red)(-([LMS]|XL))?[0-9]{2}[a-c]?", 4 * 5 * 100 * 4),
        ("(0[1-9]|1[0-2])/(0[1-9]|[12][0-9]|3[01])(/2[0-5])?", 12 * 31 * 7),
        (r"[A-F][1-9][0-9]?(\.[0-4])?(-X)?(-Y)?", 6 * 99 * 6 * 4),
        ("[A-HJ-NP-Z]{3}[0-9]{6}", 24**3 * 10**6),
        ("0[0-9]{3}", 1000),
    ],
)
def test_a_language_and_its_count_are_found_from_2000_texts(pattern, size):
    model = satisfit.learn(drawn(pattern), "regular", seed=0)
    assert model.describe() == f'x1 matches "{pattern}"'
    assert model.count() == size and model.count().exact and model.verdict != "rejected"


@pytest.mark.parametrize("pattern", ["a(bc)*d", r"[1-9][0-9]*(\.[0-9]{2})?"])
def test_an_endless_language_is_found_and_has_no_count(pattern):
    model = satisfit.learn(drawn(pattern), "regular", seed=0)
    assert model.distribution.pattern == pattern and model.report["count"] is None
    assert matches(pattern, model.sample(50, seed=0, unique=pattern != "a(bc)*d")[:, 0].astype(str)).all()
    for ask in (model.count, lambda: model.sample(1, even=True)):
        with pytest.raises(SatisfitError, match="infinitely many"):
            ask()


def test_texts_that_all_recur_often_are_all_there_is():
    assert satisfit.learn(["ab", "abab", "ababab"] * 300, "regular", seed=0).count() == 3


def test_draws_follow_the_skew_unless_they_are_even():
    texts = [*drawn("AB-[0-9]{2,3}-X", 1500), *drawn(CODES, 1500)]
    model = satisfit.learn(texts, "regular", seed=0)
    assert model.count() == 6600
    for even, share in ((False, 1 / 2 + 1 / 12), (True, 1 / 6)):
        draws = model.sample(20_000, seed=1, even=even)[:, 0]
        assert matches("AB.*X", draws).mean() == pytest.approx(share, abs=0.025)


def test_the_commands_work_on_a_file_of_one_column(cli, tmp_path):
    texts, (rows, model, other) = drawn(CODES), (tmp_path / name for name in ("rows.csv", "m.json", "b.csv"))
    rows.write_text("\n".join(["code", *texts, ""]))
    assert "--class regular" in cli("learn", rows).err
    assert "6600 (exact)" in cli("learn", rows, "--class", "regular", "-o", model, "--seed", 0).out
    left = 6600 - len(set(texts))
    new = cli("sample", model, "-n", left, "--unique", "--exclude", rows).out.split()[1:]
    assert len({*new, *texts}) == 6600
    other.write_text("code\nAB-12\nAB-1\n")
    assert [row.line for row in satisfit.validate(model, other).bad] == [3]
    assert satisfit.load(model).check(rows, seed=0).status == "consistent"
    assert satisfit.load(model).check([[text] for text in drawn("AB-[0-9]{3}")], seed=0).status == "rejected"
    other.write_text("name,size\nAB-12,1\n")
    assert cli("validate", model, other).code == 2


def test_no_letter_or_digit_of_a_private_column_is_kept():
    texts = ["ann.lee@example.com"] * 500 + [f"{name}@example.com" for name in drawn("[a-z]{3,6}", 100)]
    model = satisfit.learn([{"email": text} for text in texts], "regular", seed=0)
    assert not re.search("example|com|ann", model.distribution.pattern)
    assert not Counter(model.sample(2000, seed=0)[:, 0]).keys() & set(texts)


def test_it_passes_the_checks_for_plugins():
    assert check_plugin("regular") == "3 of 3 checks passed"
