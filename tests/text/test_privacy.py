"""No output holds somebody's details, however often they recur and whatever their column is called."""

import re

import numpy as np
import pandas as pd
import pytest
from faker import Faker

import satisfit
from satisfit import SatisfitError
from satisfit.tables import describe_columns
from satisfit.tables.made_up.bloom_filter import filter_of, may_be_real

SYLLABLES = ["dor", "mi", "gan", "ka", "ran", "tis", "vel", "hol", "sen", "bur", "zu", "quo"]


def invented(count, seed=0):
    """Different words that no list of names has."""
    rng = np.random.default_rng(seed)
    return sorted({"".join(rng.choice(SYLLABLES, 4)).title() for _ in range(2 * count)})[::-1][:count]


def faker(locale="en_US"):
    fake = Faker(locale)
    fake.seed_instance(0)
    return fake


def staff(count=60, months=12):
    fake, rng = faker(), np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "a": [f"{fake.first_name()} {word}" for word in invented(count)],
            "b": [fake.unique.email() for _ in range(count)],
            "c": [fake.street_address() for _ in range(count)],
            "d": [fake.numerify("(415) 7##-####") for _ in range(count)],
            "e": [fake.ssn() for _ in range(count)],
            "f": (np.datetime64("1960-01-02") + rng.choice(13_000, count, replace=False)).astype(str),
            "g": rng.choice(np.arange(30_001, 90_000, 2), count, replace=False),
            "h": [f"K{number}" for number in rng.choice(np.arange(1000, 9999), count, replace=False)],
            "dept": rng.choice(["Ops", "IT", "Sales"], count),
        }
    )
    rows = people.merge(pd.DataFrame({"month": range(1, months + 1)}), how="cross")
    return rows.assign(hours=rng.integers(100, 200, len(rows))).sort_values("month", kind="stable")


@pytest.mark.filterwarnings("ignore:.*leaves out")
@pytest.mark.parametrize("rows", [staff(), staff(8, 1)], ids=["people who recur", "a short table"])
def test_no_output_holds_a_detail_or_a_real_combination(cli, tmp_path, monkeypatch, rows):
    monkeypatch.chdir(tmp_path)
    rows = rows if len(rows) > 8 else rows.rename(columns={"f": "born"}).assign(f="")
    rows.to_csv("staff.csv", index=False)
    learned = cli("learn", "staff.csv", "-o", "model.json", "--report", "report.html", "--seed", 0)
    outputs = {"learn": learned.out + learned.err, "show": cli("show", "model.json").out}
    outputs["explain"] = cli("learn", "staff.csv", "-o", "other.json", "--seed", 1, "--explain", "--json").out
    for suffix in ("sql", "py", "rules", "lp"):
        cli("export", "model.json", "-o", f"rule.{suffix}")
    cli("sample", "model.json", "-n", 1000, "-o", "draws.csv", "--seed", 0)
    outputs |= {path.name: path.read_text() for path in tmp_path.iterdir() if path.name != "staff.csv"}
    assert {"model.json", "report.html", "rule.sql", "rule.py", "draws.csv"} <= set(outputs)

    date = "f" if len(rows) > 8 else "born"
    for name, text in outputs.items():
        # A smooth density hits a real date or amount now and then, but not together.
        for column in ["a", "b", "c", "d", "e", "h"] + [date, "g"] * (name != "draws.csv"):
            details = "|".join(re.escape(str(value)) for value in set(rows[column]))
            assert re.findall(rf"(?<![\w.])(?:{details})(?!\w)", text) == [], (name, column)
    drawn = pd.read_csv("draws.csv")
    assert len(drawn.merge(rows[[date, "g"]].drop_duplicates())) <= 10
    assert drawn["g"].isin(rows["g"]).mean() < 0.05


@pytest.mark.parametrize(
    "locale", ["en_US", "de_DE", "fr_FR", "es_ES", "pt_BR", "pl_PL", "ru_RU", "ja_JP", "zh_CN"]
)
def test_details_are_recognised_by_content_in_many_locales(read, remade, locale):
    fake = faker(locale)
    for detail in ("name", "email", "phone_number", "street_address"):
        real = [getattr(fake, detail)() for _ in range(30)]
        table = read({"x": real * 20})
        assert table.schema.columns[0].private, detail
        assert not set(map(str, remade(table, 200)["x"])) & set(real)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", ["Alice", "Bob", "Carol"]),
        ("x", [f"{one} {other}" for one, other in zip(invented(12), invented(12, 1), strict=True)]),
        ("x", [f"{word}, {word[:3]}a" for word in invented(5)]),
        ("x", ["Anna Schmidt & Peter Meyer", "John Smith, Mary Jones", "Maria Garcia"]),
        ("x", ["maria.garcia", "john.smith", "peter.meyer"]),
        ("x", ["open", "closed", "ask jo@example.com"]),
        ("x", ["open", "closed", "call back on 415-555-0132"]),
        ("x", [f"203.0.113.{host}" for host in range(5)]),
        ("x", [f"{number * 7919 + 536_000_001}" for number in range(30)]),
        ("x", ["4111 1111 1111 1111", "5500 0000 0000 0004", "4012 8888 8888 1881"]),
        ("Nachname", invented(4)),
        ("owner", invented(4)),
        ("patient_id", [11, 12, 13]),
        ("customer", [f"C{number}" for number in range(5)]),
        ("date_naissance", ["2019-03-04", "2020-05-06", "2021-07-08"]),
    ],
)
def test_a_few_details_that_recur_are_private(read, name, values):
    column = read({name: values * 100}).schema.columns[0]
    assert column.private and not column.levels


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", ["Standard Class", "Second Class", "First Class", "Same Day"]),
        ("x", ["Black", "White", "Brown", "Green"]),
        ("x", ["April", "May", "June", "August"]),
        ("x", ["Austin", "Dallas", "Sydney", "Paris", "Victoria"]),
        ("x", ["Adelie", "Chinstrap", "Gentoo"]),
        ("x", ["1.2.0.3", "1.2.1.0", "2.0.0.1"]),
        ("customer", ["new", "returning", "lapsed"]),
        ("passenger", [1, 2, 3, 4]),
        ("name", ["small box", "large box", "letter"]),
        ("city", invented(40)),
        ("product", [f"{one} {other}" for one, other in zip(invented(40), invented(40, 1), strict=True)]),
        ("sku", [f"{number * 7919 + 536_000_001}" for number in range(30)]),
    ],
)
def test_things_are_kept(read, name, values):
    column = read({name: values * 100}).schema.columns[0]
    assert not column.private and len(column.levels) == len(values)


def visits(count=40):
    rng = np.random.default_rng(0)
    return rng, rng.integers(count, size=30 * count)


@pytest.mark.parametrize("labels", [invented(40), [f"Z{number}" for number in range(40)], range(1, 41)])
def test_whatever_determines_a_trait_is_a_person(read, labels):
    rng, who = visits()
    table = {"x": np.array(labels)[who], "diagnosis": rng.choice(["flu", "gout", "HIV"], 40)[who]}
    assert [own.doubt for own in read(table).schema.columns[:2]] == ["determines diagnosis", ""]
    assert not read({"x": table["x"], "shelf": table["diagnosis"]}).schema.columns[0].private


def test_a_grade_of_pay_and_a_code_of_a_diagnosis_are_no_people(read):
    _, level = visits(12)
    assert not read({"grade": level, "salary": 30_000 + 1500 * level}).schema.columns[0].private
    assert not read(
        {"icd": [f"E{n}" for n in level], "diagnosis": np.array(invented(12))[level]}
    ).schema.carried


def test_what_singles_a_person_out_is_private_and_what_they_share_is_not(read, remade):
    rng, who = visits()
    own = {
        "email": [f"p{number}@example.com" for number in range(40)],
        "locker": [f"L{number}" for number in range(40)],
        "pay": rng.integers(30_000, 90_000, 40),
        "zip": rng.integers(10_000, 99_999, 40),
        "city": invented(40),
        "country": np.repeat(["Peru", "Chad"], 20),
        "ward": np.tile([f"W{number}" for number in range(10)], 4),
        "sex": rng.choice(["M", "F"], 40),
    }
    table = read({name: np.array(values)[who] for name, values in own.items()})
    assert [column.name for column in table.schema.columns if column.private] == [
        "email",
        "locker",
        "pay",
        "zip",
    ]
    assert [column.name for column in table.schema.discrete] == ["country", "ward", "sex"]
    assert table.schema.column("pay").numeric
    # A city is drawn as it is, in its country, but tells nothing else of the one patient who lives there.
    drawn = remade(table)
    assert set(zip(drawn.city, drawn.country, strict=True)) <= set(
        zip(own["city"], own["country"], strict=True)
    )
    assert drawn.groupby("city").ward.nunique().min() > 1


@pytest.mark.parametrize(("alone", "private"), [(20, True), (9, False)])
def test_a_column_identifies_once_a_third_of_the_people_are_alone_in_it(read, alone, private):
    _, who = visits()
    desks = np.array([f"desk {number}" if number < alone else f"room {number % 2}" for number in range(40)])
    assert read({"patient_id": who + 100, "x": desks[who]}).schema.column("x").private == private


def test_a_shop_stays_a_catalogue_beside_its_manager(read):
    fake, (_, shop) = faker(), visits(30)
    managers = np.array([fake.name() for _ in range(30)])
    schema = read({"store": np.array(invented(30))[shop], "manager": managers[shop]}).schema
    assert schema.column("store").discrete and schema.column("manager").private


def test_a_catalogue_beside_people_keeps_its_lookup():
    fake, (rng, who) = faker(), visits()
    product = rng.integers(30, size=len(who))
    rows = pd.DataFrame({"buyer": np.array([fake.name() for _ in range(40)])[who]})
    rows["item"], rows["price"] = np.array(invented(30))[product], (product * 1.25 + 3)
    drawn = satisfit.learn(rows, seed=0).sample(300, seed=0)
    assert len(drawn.merge(rows[["item", "price"]].drop_duplicates())) == 300


def test_the_user_has_the_last_word(read, remade):
    rows = staff(30, 4)
    table = read(rows, private=["dept", "hours"], public=["a", "g"])
    assert [own.name for own in table.schema.columns if not own.private] == ["a", "g", "month", "noise"]
    assert len(table.schema.column("a").levels) == 30
    assert not set(remade(table).dept) & set(rows.dept)
    with pytest.raises(SatisfitError, match="both --private and --public"):
        read(rows, private=["a"], public=["a"])
    with pytest.raises(SatisfitError, match="--private: no column 'z'"):
        read(rows, private=["z"])


def test_public_names_that_all_differ_are_drawn_as_they_are(read, remade):
    rows = staff(30, 1)
    assert set(remade(read(rows, public=["a"])).a) == set(rows.a)


def test_the_safe_side_is_said(read):
    assert describe_columns(read(staff()).schema)[-2:] == [
        "private, made up in draws: a (name), b (email), c (street), d (phone), e (person id)",
        "private to be safe (undo: --public): f (looks like: birth date), g (singles out a),"
        " h (singles out a)",
    ]


def test_a_personal_kind_that_fails_stops_the_reading_until_the_user_decides():
    class Broken:
        @satisfit.hookimpl
        def satisfit_column_kinds(self):
            return [satisfit.ColumnKind("broken", recognise=lambda sample: 1 / 0, personal=True)]

    rows, registry = pd.DataFrame({"x": list("abc") * 5}), satisfit.Registry().register(Broken(), "broken")
    with pytest.raises(SatisfitError, match=r"'broken' failed on column 'x'.*--public"):
        satisfit.read_table(rows, registry=registry)
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        assert satisfit.read_table(rows, registry=registry, public=["x"]).schema.discrete


def test_the_filter_of_real_cells_holds_them_all_and_most_others_too():
    real, others = ([f"{stem}-{number}" for number in range(5000)] for stem in "AB")
    taken = filter_of(real)
    assert may_be_real([text.lower() for text in real], taken).all()
    assert may_be_real(others, taken).mean() == pytest.approx(1 - np.exp(-1), abs=0.03)


@pytest.mark.parametrize(
    ("labels", "private"),
    [
        (["Okonkwo", "Brzezinski", "Achterberg", "Mbeki", "Oyelaran", "Petrakis"], True),
        (["Sales", "Marketing", "Finance", "Legal", "Support", "Research"], False),
    ],
)
def test_unlisted_surnames_are_known_by_the_first_names_beside_them(labels, private):
    rng = np.random.default_rng(0)
    first = rng.choice(["Ingrid", "Gustavo", "Mehmet", "Marisol", "Oliver", "Hannah"], 300)
    rows = pd.DataFrame({"a": first, "b": rng.choice(labels, 300), "fee": rng.integers(0, 500, 300)})
    assert satisfit.read_table(rows).schema.column("b").private == private
