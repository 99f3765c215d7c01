"""Each number that decides what a column is taken to hold, with cells on either side of it."""

from datetime import date, timedelta

import pytest

FIRST = ["Anna", "Peter", "Maria", "David", "Laura", "Sarah", "Omar", "Julia", "Kevin", "Linda"]
NAMES = [f"{name} Novak" for name in FIRST]
THINGS = [f"{word} table" for word in ("low", "high", "long", "wide", "old", "new", "big", "red", "top")]
ODD = [f"{letter}qzx" for letter in "BCDFGHJKLM"]
FIRMS = [f"{word} Ltd" for word in ODD]
EMAILS = [f"{word}@example.com" for word in ODD]
CITIES = ["Paris", "Berlin", "Madrid", "Rome", "Vienna", "Oslo", "Lisbon", "Dublin", "London"]
AMERICAN = [f"(415) 725-01{at:02}" for at in range(10)]
NOWHERE = [f"(000) 000-00{at:02}" for at in range(10)]


def days(year, step, count):
    return [str(date(year, 1, 1) + timedelta(step * at)) for at in range(count)]


SIDES = {
    "some are firms": ("x", FIRMS[:4] + THINGS[:6], "company", FIRMS[:3] + THINGS[:7]),
    "half are places": ("x", CITIES[:5] + ODD[:5], "place", CITIES[:4] + ODD[:6]),
    "most are emails": ("x", EMAILS[:7] + ODD[:3], "email", EMAILS[:6] + ODD[:4]),
    "some are names": ("owner", FIRST[:4] + THINGS[:6], "name", FIRST[:3] + THINGS[:7]),
    "listed names": ("x", NAMES[:6] + THINGS[:4], "name", NAMES[:5] + THINGS[:5]),
    "a few first names": ("x", FIRST[:3], "name", FIRST[:2]),
    "several houses": (
        "x",
        [f"{at + 11} {word} Mews" for at, word in enumerate(ODD[:5])],
        "street",
        [f"{at + 11} {word} Mews" for at, word in enumerate(ODD[:4])],
    ),
    "many places": ("x", CITIES[:8], "place", CITIES[:7]),
    "long secrets": ("password", [word * 2 for word in ODD], "personal text", [f"{own}abc" for own in ODD]),
    "a phone's digits": ("fax", [own[6:] for own in AMERICAN], "phone", [own[7:] for own in AMERICAN]),
    "an area code": (
        "x",
        [f"0{at}1-234-56" for at in range(9)],
        "phone",
        [f"0{at}-234-56" for at in range(9)],
    ),
    "short titles": (
        "title",
        [f"{own} of it" for own in THINGS],
        "product",
        [f"a {own} of it" for own in THINGS],
    ),
    "ids or a count": ("passenger", [*range(1, 14)], "person id", [*range(1, 13)]),
    "a generation": ("x", days(1970, 1130, 6), "birth date", days(1970, 1000, 6)),
    "not too early": ("x", days(1900, 1130, 6), "birth date", days(1899, 1130, 6)),
    "not too late": ("x", days(1997, 1130, 6), "birth date", days(1998, 1130, 6)),
    "scattered days": ("x", days(1970, 3, 2600), "birth date", days(1970, 2, 3900)),
}


def content(read, name, values):
    return read({name: values}).schema.columns[0].content


@pytest.mark.parametrize("case", SIDES)
def test_the_kind_of_a_column(read, case):
    name, within, kind, beyond = SIDES[case]
    assert content(read, name, within * 2) == kind != content(read, name, beyond * 2)


def test_days_that_are_not_scattered_are_births_if_a_crowd_shares_them(read):
    assert [content(read, "x", days(1970, 2, 3900) * rows) for rows in (5, 6)] == ["", "birth date"]


def test_phones_are_drawn_in_a_countrys_plan_if_four_fifths_fit_it(read):
    tables = (read({"x": AMERICAN[:count] + NOWHERE[count:]}) for count in (7, 8))
    assert [table.schema.columns[0].style["region"] for table in tables] == ["", "US"]


@pytest.mark.parametrize(("name", "people"), [("x", 3), ("x", 10), ("company", 5), ("customer name", 1)])
def test_people_among_companies_are_hidden(read, name, people):
    column = read({name: (FIRMS + NAMES[:people]) * 20}).schema.columns[0]
    assert column.private and not column.levels
