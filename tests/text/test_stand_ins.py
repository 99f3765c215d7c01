"""Made-up cells look like the real ones, pass their checks, and are new."""

import re

import numpy as np
import pandas as pd
import phonenumbers
import pytest
from faker import Faker
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import ean, iban, isbn, luhn

import satisfit
from satisfit import Constraint, SatisfitError
from satisfit.conditions import Matches
from satisfit.tables import to_frame, with_fresh_keys


def made(method, count=200, locale="en_US", **options):
    fake = Faker(locale)
    fake.seed_instance(0)
    return [getattr(fake, method)(**options) for _ in range(count)]


def spaced(text):
    return " ".join(text[at : at + 4] for at in range(0, len(text), 4))


PAIRS = list(zip(made("first_name"), made("last_name"), strict=True))
CODES = {
    "card": (made("credit_card_number", card_type="visa16"), "luhn", luhn.is_valid, r"4\d{15}"),
    "spaced card": (
        list(map(spaced, made("credit_card_number", card_type="mastercard"))),
        "luhn",
        lambda text: luhn.is_valid(text.replace(" ", "")),
        r"[25]\d{3}( \d{4}){3}",
    ),
    "German iban": (
        list(map(spaced, made("iban", locale="de_DE"))),
        "iban",
        iban.is_valid,
        r"DE\d\d( \d+){5}",
    ),
    "British iban": (made("iban", locale="en_GB"), "iban", iban.is_valid, r"GB\d\d[A-Z]{4}\d{14}"),
    "ean": (made("ean13"), "ean", ean.is_valid, r"\d{13}"),
    "upc": (made("upc_a"), "ean", ean.is_valid, r"\d{12}"),
    "isbn 13": (made("isbn13"), "isbn", isbn.is_valid, r"97[89](-\d+){4}"),
    "isbn 10": (made("isbn10"), "isbn", isbn.is_valid, r"(\d+-){3}[\dX]"),
}


@pytest.mark.parametrize("case", CODES)
def test_check_digits_are_recognised_and_drawn_valid_and_new(read, remade, case):
    real, function, valid, shape = CODES[case]
    table = read({"x": real})
    assert table.schema.column("x").check == function
    drawn = remade(table, 500).x.astype(str)
    assert all(map(valid, drawn)) and drawn.str.fullmatch(shape).all()
    assert len(set(drawn) - set(real)) == 500 and drawn.str[-1].nunique() >= 10


def test_long_numbers_without_a_check_digit_get_none_and_end_in_any_digit(read, remade):
    table = read({"order_id": np.random.default_rng(0).integers(10**15, 10**16, 500)})
    drawn = remade(table).order_id
    assert not table.schema.columns[0].check and drawn.dtype == np.int64
    assert drawn.between(10**15, 10**16).all() and (drawn % 10).value_counts().min() > 60


def test_barcodes_that_recur_are_a_catalogue_and_are_still_checked(read):
    column = read({"x": made("ean13", 30) * 20}).schema.column("x")
    assert (len(column.levels), column.check) == (30, "ean")


def test_wrong_cells_are_caught():
    count, rng = 400, np.random.default_rng(0)
    rows = pd.DataFrame({"ticket": [f"T{number}" for number in range(1000, 1000 + count)]})
    rows["card"], rows["paid"] = (
        made("credit_card_number", count, card_type="visa16"),
        rng.integers(1, 500, count),
    )
    rows["email"] = [f"p{number}@example.com" for number in range(count)]
    model = satisfit.learn(rows, seed=0)
    later = model.sample(50, seed=0)
    assert not model.validate(later).bad
    later.loc[1, "ticket"], later.loc[2, "ticket"], later.loc[3, "email"] = (
        later.ticket[0],
        "",
        "not an email",
    )
    later.loc[4, "card"] = later.card[4][:-1] + str((int(later.card[4][-1]) + 1) % 10)
    assert [bad.line for bad in model.validate(later).bad] == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "real", "shape"),
    [
        ("first_name", made("first_name"), r"[A-Z][a-z]+"),
        ("x", [f"{last}, {first}".upper() for first, last in PAIRS], r"[A-Z]+, [A-Z]+"),
        ("x", [f"Dr. {first[0]}. {last}" for first, last in PAIRS], r"Dr\. [A-Z]\. \w+"),
        ("x", made("name", locale="zh_CN"), r"[\u4e00-\u9fff]{2,4}"),
        ("x", made("last_name", locale="ru_RU"), r"[А-яЁё]+"),
        ("x", made("free_email"), r"[a-z._]+\d*@example\.(com|org|net)"),
        ("x", made("street_address", locale="de_DE"), r"\D+ \d+"),
        ("x", made("numerify", text="+44 20 7946 ####"), r"\+44 20 \d{4} \d{4}"),
        ("x", made("ssn"), r"\d{3}-\d\d-\d{4}"),
        ("company", made("company"), r"[A-Z].+"),
    ],
)
def test_stand_ins_have_the_columns_own_case_and_shape(read, remade, name, real, shape):
    drawn = remade(read({name: real}))[name]
    assert [text for text in drawn if not re.fullmatch(shape, text) or text in real] == []
    assert drawn.nunique() > 50 and not drawn.str.startswith(f"{name} ").any()


def test_a_table_of_details_alone_is_checked_and_made_up():
    rows = pd.DataFrame({"id": range(200), "who": made("name"), "card": made("credit_card_number")})
    model = satisfit.learn(rows, seed=0)
    assert all(map(luhn.is_valid, model.sample(50, seed=0).card))
    assert [bad.key for bad in model.validate(rows.replace(rows.card[7], "4000000000000001")).bad] == ["7"]


def test_an_email_suits_its_name_and_a_phone_its_country(read, remade):
    phones = made("numerify", text="+49 30 2######")
    drawn = remade(read({"name": made("name"), "email": made("email"), "phone": phones}), 200)
    assert (
        np.mean(
            [name.split()[-1].lower() in email for name, email in zip(drawn.name, drawn.email, strict=True)]
        )
        > 0.9
    )
    assert all(phonenumbers.is_valid_number(phonenumbers.parse(phone)) for phone in drawn.phone)


def test_phones_outgrow_a_full_exchange(read, remade):
    real = made("numerify", text="555-####")
    drawn = remade(read({"phone": real}), 5000).phone
    assert drawn.str.fullmatch(r"5\d\d-\d{4}").all() and len(set(drawn) - set(real)) == 5000


def test_a_table_that_holds_every_listed_name_still_gets_new_ones(read, remade):
    from faker.providers.person.en_US import Provider

    real = list(Provider.last_names)
    assert not set(remade(read({"surname": real}), 50).surname) & set(real)


def test_places_that_hardly_recur_are_drawn_as_they_were_seen_together():
    town = np.arange(90) % 80
    region = np.where(town < 40, np.char.add("region ", (town // 2).astype(str)), "")
    rows = pd.DataFrame({"city": made("city", 80) + made("city", 10), "region": region})
    rows["country"], rows["size"] = np.array(["Peru", "Chad", "Fiji", "Oman"])[town // 20], town * 1.5
    drawn = satisfit.learn(rows, seed=0).sample(300, seed=0).fillna("")
    assert len(drawn.merge(rows[["city", "region", "country"]].drop_duplicates())) == 300


def test_the_parts_of_a_key_follow_their_columns(read, remade):
    rng = np.random.default_rng(0)
    days = pd.Series(np.datetime64("2021-01-01") + rng.integers(1000, size=600))
    kinds, numbers = (
        rng.choice(["Office", "Furniture", "Tech"], 600),
        rng.choice(60_000, 600, replace=False) + 100_000,
    )
    lands = rng.choice(["US", "CA"], 600, p=[0.8, 0.2])
    real = [
        f"{a}-{day.year}-{kind[:3].upper()}{n}"
        for a, day, kind, n in zip(lands, days, kinds, numbers, strict=True)
    ]
    drawn = remade(read({"ref": real, "day": days, "kind": kinds}))
    parts = drawn.ref.str.extract(r"^(US|CA)-(\d{4})-([A-Z]{3})1\d{5}$")
    assert (parts[1].astype(int) == drawn.day.dt.year).all() and (
        parts[2] == drawn.kind.str[:3].str.upper()
    ).all()
    assert (parts[0] == "US").mean() == pytest.approx(0.8, abs=0.06)
    assert len(set(drawn.ref) - set(real)) == 1000


def test_a_full_range_of_keys_goes_on_beyond_it(read, remade):
    real = [f"{site}/{number:04}" for site in ("AB", "CD") for number in range(1, 301)]
    drawn = remade(read({"ref": real}), 2000).ref
    assert drawn.str.fullmatch(r"(AB|CD)/\d{4}").all() and len(set(drawn) - set(real)) == 2000


def test_blocks_that_are_finished_apart_share_no_key(read, remade):
    numbers = np.random.default_rng(0).choice(9000, 300, replace=False) + 1000
    table = read({"id": range(300), "ref": [f"R{number}" for number in numbers]})
    drawn = pd.concat([remade(table, 1500, seed, start=1500 * seed) for seed in range(3)])
    assert drawn.id.is_unique and drawn.ref.is_unique


def test_drawn_keys_keep_a_pattern_or_the_error_says_how_many_can(read, remade):
    table = read(
        {"ref": [f"R{number}" for number in np.random.default_rng(0).choice(9000, 300, replace=False)]}
    )
    assert remade(table, 100, checks=[Constraint(Matches("ref", r"R\d*7"))]).ref.str.endswith("7").all()
    assert remade(table, 100, checks=[Constraint(Matches("ref", "[a-f]{5}"))]).ref.str.islower().all()
    with pytest.raises(
        SatisfitError, match=r"only \d+ new values of column 'ref' could be made up that keep"
    ):
        remade(table, 100, checks=[Constraint(Matches("ref", r"R1\d7"))])


@settings(deadline=None, derandomize=True, max_examples=25)
@given(
    st.lists(
        st.text("aB19-é _[%\\", min_size=1, max_size=6).map(str.strip).filter(bool), min_size=3, unique=True
    )
)
def test_any_private_cells_give_way_to_others(real):
    rows = pd.DataFrame({"x": real * 2, "flag": [0, 1] * len(real)})
    table = satisfit.read_table(rows, private=["x"])
    if table.schema.carried:
        drawn = to_frame(next(with_fresh_keys([table], np.random.default_rng(0))))
        assert not set(drawn.x.astype(str)) & set(real)
