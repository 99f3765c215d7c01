"""The checks say what they did not test, take the author's rows, and try kinds of column and categories."""

import numpy as np
import pytest

import satisfit
import toys
from satisfit import ColumnKind, ConceptClass, Constraint, Function, Predicate, Recognition, TooHardError
from satisfit.conditions import Compare, Number, Value
from satisfit.expression import Literal, Or
from satisfit.testing import UntestedError, check_plugin, run_checks


def registry_of(**hooks):
    def announcing(items):
        return satisfit.hookimpl(lambda self: items)

    plugin = type("Hooks", (), {f"satisfit_{name}": announcing(items) for name, items in hooks.items()})
    return satisfit.Registry.installed().register(plugin(), "mine")


def statuses(registry, **options):
    return {outcome.subject: outcome.status for outcome in run_checks("mine", registry=registry, **options)}


@pytest.mark.parametrize(("limit", "status"), [(100, "passed"), (50, "failed")])
def test_a_proposer_that_offers_nothing_has_not_passed(cli, tmp_path, limit, status):
    def propose(contrast):
        if "speed" in contrast.schema.places:
            yield Constraint(Compare(Value("speed"), "<=", Number(limit)), 3.0)

    registry = registry_of(proposers=[satisfit.Part("speed", propose, concept="*")])
    outcome = cli("plugins", "check", "mine", registry=registry)
    assert (outcome.code, "passed" in outcome.out, "--data" in outcome.out) == (1, False, True)
    with pytest.raises(UntestedError, match="nothing of 'mine' was tested"):
        check_plugin("mine", registry=registry)
    (path := tmp_path / "rows.csv").write_text(
        "speed\n" + "".join(f"{n * 37 % 400 / 4}\n" for n in range(300))
    )
    outcome = cli("plugins", "check", "mine", "--data", path, "--json", registry=registry)
    assert (outcome.code, outcome.json[status]) == (int(status == "failed"), 1)


def test_a_plugin_with_nothing_to_try_has_not_passed(cli):
    outcome = cli("plugins", "check", "mine", registry=registry_of(commands=[satisfit.Command("hi", print)]))
    assert (outcome.code, outcome.out.startswith("Nothing was tested")) == (1, True)


def test_a_class_is_tried_on_the_authors_rows():
    rows = satisfit.generate("subcube", 8, seed=0, registry=toys.registry()).sample(500, seed=1)
    outcomes = run_checks("toys", registry=toys.registry(), tables=[rows])
    (own,) = (each for each in outcomes if each.subject == "learning subcube, the array")
    assert (own.status, "counted and sampled" in own.detail) == ("passed", True)


def not_the_first_value(n, *, rng, space):
    if not space.groups:
        raise TooHardError("it needs categorical columns")
    group = space.groups[rng.integers(len(space.groups))]
    return Predicate(n, Or(tuple(Literal(bit, 1) for bit in rng.permutation(group)[1:].tolist())))


def test_a_random_target_may_ask_for_the_space():
    def count(g, space, *, epsilon, delta, rng):
        return satisfit.Estimate(satisfit.testing.true_share(g, satisfit.Space.cube(g.n)))

    registry = registry_of(
        concept_classes=[
            ConceptClass("values", codec=Predicate, random_target=not_the_first_value, counter="on-the-cube")
        ],
        counters=[satisfit.Part("on-the-cube", count, concept="values", spaces=("categorical",))],
    )
    found = statuses(registry)
    assert (found["random target values"], found["random target values, categorical"]) == (
        "skipped",
        "passed",
    )
    assert found["counter on-the-cube, categorical"] == "failed"


def is_code(text):
    return text.startswith("Q") and text[1:].isascii() and text[1:].isdecimal() and int(text[1:]) % 7 == 0


def draw_codes(request):
    return [f"Q{7 * number}" for number in request.rng.integers(10**4, 10**5, request.count)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, ""),
        (
            {"draw": lambda request: [f"Q{number}" for number in range(request.count)]},
            "'Q1', which fails is_code",
        ),
        (
            {"draw": lambda request: [f"Q{7 * n}" for n in np.random.randint(0, 99, request.count)]},
            "same seed",
        ),
        ({"recognise": lambda sample: Recognition()}, "takes a column of colours"),
    ],
)
def test_a_kind_of_column_is_held_to_its_check(changes, cause):
    kind = ColumnKind("code", **{"check": "is_code", "draw": draw_codes} | changes)
    registry = registry_of(column_kinds=[kind], functions=[Function("is_code", is_code)])
    (outcome,) = (
        each for each in run_checks("mine", registry=registry) if each.subject == "column kind code"
    )
    assert (outcome.status, cause in outcome.detail) == ("failed" if cause else "passed", True)


def test_a_personal_kind_may_keep_no_real_cell():
    def recognise(sample):
        return Recognition(style={"like": sample.values[0]}) if sample.name == "badge" else None

    registry = registry_of(column_kinds=[ColumnKind("badge", recognise=recognise, personal=True)])
    rows = [{"badge": f"B-{n * 7919}", "on": n % 2} for n in range(10, 60)]
    assert statuses(registry) == {"column kind badge": "untested"}
    assert statuses(registry, tables=[rows]) == {"column kind badge": "failed"}


def test_a_function_must_answer_any_text():
    registry = registry_of(functions=[Function("even", lambda text: int(text) % 2 == 0)])
    assert statuses(registry) == {"function even": "failed"}
