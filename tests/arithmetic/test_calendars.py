"""Clocks and calendars are stated as a person would, and every draw keeps them."""

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit.conditions import columns_of, to_text

from .ledgers import days, discovered, table_of


def laws(columns):
    found = discovered(table_of(columns))
    return {to_text(c.condition) for c in found if c.standing == "law" and len(columns_of(c.condition)) > 1}


def drawn(columns):
    return satisfit.learn(pd.DataFrame(columns), "cascade", seed=0).sample(1000, seed=0)


def moments(rng, count, span=360):
    return days(0) + pd.to_timedelta(rng.integers(0, span * 86_400, count), "s")


def minutes_of(times):
    return times // 100 * 60 + times % 100


def hhmm(minutes):
    return minutes % 1440 // 60 * 100 + minutes % 60


def test_a_timestamp_comes_no_later_than_a_date():
    rng = np.random.default_rng(0)
    raised = moments(rng, 600)
    rows = {"raised": raised, "deadline": raised.normalize() + pd.to_timedelta(rng.poisson(2, 600), "D")}
    assert laws(rows) == {"date(raised) <= deadline"}
    draws = drawn(rows)
    waits = (draws.deadline - draws.raised.dt.normalize()).dt.days
    assert waits.min() == 0 and 0.08 < (waits == 0).mean() < 0.2


def whole_months(start, end):
    return 12 * (end.year - start.year) + end.month - start.month - (end.day < start.day)


@pytest.mark.parametrize(("unit", "months"), [("years", 12), ("months", 1)])
def test_an_age_is_whole_years_or_months(unit, months):
    rng = np.random.default_rng(0)
    built, sold = days(-rng.integers(0, 15_000, 600)), days(rng.integers(0, 900, 600))
    rows = {"built": built, "sold": sold, "age": whole_months(built, sold) // months}
    assert laws(rows) == {f"age = {unit}(built, sold)"}
    draws = drawn(rows)
    assert (draws.age == whole_months(draws.built.dt, draws.sold.dt) // months).all()


def test_times_written_as_numbers_add_up_round_the_clock():
    rng = np.random.default_rng(0)
    planned, delay = rng.integers(300, 1440, 900), rng.geometric(0.03, 900) - 10
    left = hhmm(planned + delay)
    rows = {"planned": hhmm(planned), "delay": delay, "left": np.where(left, left, 2400)}
    assert laws(rows) == {"clock_minutes(left) % 1440 = (clock_minutes(planned) + delay) % 1440"}
    draws = drawn(rows)
    assert (draws.planned % 100 < 60).all() and (draws.left % 100 < 60).all()
    assert ((minutes_of(draws.left) - minutes_of(draws.planned) - draws.delay) % 1440 == 0).all()
    assert ((draws.left < 300) & (draws.planned > 2200)).any()


def test_prices_in_fifties_are_no_times():
    rng = np.random.default_rng(0)
    found = discovered(table_of({"price": 50 * rng.integers(2, 48, 500), "size": rng.integers(0, 2400, 500)}))
    assert "clock" not in {constraint.kind for constraint in found}


def test_a_shift_may_end_after_midnight():
    rng = np.random.default_rng(0)
    start, length = rng.integers(0, 1440, 500), rng.integers(60, 600, 500)
    first, last = ([f"{m // 60 % 24:02}:{m % 60:02}" for m in own] for own in (start, start + length))
    assert laws({"start": first, "minutes": length, "end": last}) == {"end = (start + 60*minutes) % 86400"}


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"])
def test_local_columns_beside_a_timestamp_in_utc_name_their_zone(zone):
    stamp = moments(np.random.default_rng(0), 800).tz_localize("UTC")
    local = stamp.tz_convert(zone)
    rows = {"stamp": stamp, "year": local.year, "month": local.month, "day": local.day, "hour": local.hour}
    found = laws(rows)
    assert {f'{part} = {part}(stamp, "{zone}")' for part in ("month", "day", "hour")} <= found
    if zone == "America/New_York":
        draws = drawn(rows)
        local = draws.stamp.dt.tz_convert(zone).dt
        assert all((draws[part] == getattr(local, part)).all() for part in ("year", "month", "day", "hour"))


def test_weekdays_from_sunday_and_years_from_the_first_are_formulas():
    date = days(np.random.default_rng(0).integers(0, 1400, 600))
    rows = {"date": date, "weekday": (date.day_of_week + 1) % 7, "season": date.year - 2020}
    assert laws(rows) == {"weekday = weekday(date) % 7", "season = year(date) - 2020"}


def test_a_bound_on_seconds_is_a_round_time():
    rng = np.random.default_rng(0)
    start = moments(rng, 2000)
    rows = {"start": start, "end": start + pd.to_timedelta(rng.integers(1, 3 * 86_400, 2000), "s")}
    assert "end - start <= 259200" in laws(rows)
