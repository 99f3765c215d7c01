"""What the kinds share: a column's name as words, letter case, and Faker's lists and generators."""

import pkgutil
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from satisfit import ColumnSample, Rng, StandInRequest

CHECKED, BY_CONTENT, BY_NAME, GUESSED = 1.0, 0.8, 0.6, 0.4
"""Confidences. Cells outweigh a column's name, and its name outweighs a guess."""
AHEAD = 0.05
"""Puts a special case before its general kind, as an ISBN before a barcode. Only the order matters."""
SOME, HALF, MOST = 1 / 3, 0.5, 0.7
"""Shares of the values. Lower, dishes pass for names; higher, a few odd cells leave real names unhidden."""
FEW, SEVERAL, MANY = 3, 5, 8
"""The different values that a strong, a fair and a weak sign need. Fewer labels show it by chance."""
LONG = 8
"""The characters of a password or an account's number. Shorter cells are answers, such as `yes` or `12`."""

ROLE = (
    "person|customer|cust|client|patient|employee|emp|staff|worker|user|member|student|pupil|teacher|doctor"
    "|physician|nurse|driver|passenger|guest|tenant|owner|manager|supervisor|buyer|seller|salesperson|rep|agent"
    "|author|contact|recipient|sender|applicant|candidate|subscriber|donor|voter|holder|cardholder|borrower"
    "|participant|respondent|assignee|player|kunde|kunden|mitarbeiter|benutzer|mitglied|cliente|paciente"
    "|empleado|usuario|alumno|employe|utilisateur|salarie|paziente|dipendente|utente|klant|medewerker|klient"
    "|pacjent|funcionario|клиент|пациент|сотрудник"
)
"""What people are called in a column's name."""
CODE = "id|no|nr|num|number|code|key|ref|uuid|guid|nummer|numero|codigo"
LEGAL_FORM = re.compile(
    r"(?i)\w.{0,90}\b(inc|llc|ltd|limited|plc|corp|corporation|co|company|group|gmbh|ag|kg|s\.?a|s\.?l|sarl|srl"
    r"|s\.?p\.?a|b\.?v|ab|oy|pty|ltda|and sons|& sons)\.?"
)


def unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize("NFC", "".join(c for c in letters if not unicodedata.combining(c)))


@lru_cache(maxsize=64)
def _words(name: str) -> str:
    """`billingAddress2` as `billing address`."""
    return " ".join(re.findall(r"[^\W\d_]+", unaccented(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def is_called(sample: ColumnSample, pattern: str) -> bool:
    """Whether the pattern matches the whole name of the column, as lower-case words without accents."""
    return bool(re.fullmatch(pattern, _words(sample.name)))


def name_ends(sample: ColumnSample, pattern: str) -> bool:
    """Whether it matches the last words, as `city` does in `BillingCity`."""
    return is_called(sample, f"(.* )?({pattern})")


def case_of(sample: ColumnSample) -> str:
    """`upper` or `lower` if the column is written so, and else nothing."""
    return "upper" if sample.mostly(str.isupper) else "lower" if sample.mostly(str.islower) else ""


def in_case(texts: Iterable[str], request: StandInRequest) -> list[str]:
    convert = {"upper": str.upper, "lower": str.lower}.get(request.style.get("case", ""), str)
    return list(map(convert, texts))


def commonest(forms: Iterable[str], most: int = 20) -> dict[str, int]:
    return dict(Counter(forms).most_common(most))


def pick(choices: Sequence[str] | dict[str, int], count: int, rng: Rng) -> list[str]:
    """Evenly from a list, or by weight from a dict."""
    weights = np.array(list(choices.values()), float) if isinstance(choices, dict) else None
    places = rng.choice(len(choices), count, p=None if weights is None else weights / weights.sum())
    return np.array(list(choices), object)[places].tolist()


@cache
def providers(topic: str) -> dict[str, Any]:
    """By locale, Faker's provider of `person` or `address`, whose attributes are lists of words."""
    package = import_module(f"faker.providers.{topic}")
    locales = [module.name for module in pkgutil.iter_modules(package.__path__)]
    return {locale: import_module(f"{package.__name__}.{locale}").Provider for locale in locales}


def listed(provider: Any, *attributes: str) -> list[str]:
    """The words in those of these lists that the provider has."""
    lists = [getattr(provider, attribute, ()) for attribute in attributes]
    words = [word for own in lists if isinstance(own, tuple | list | dict) for word in own]
    return [word for word in words if isinstance(word, str)]


@cache
def ordinary_words() -> frozenset[str]:
    """Common English words, colours, months and days. That one is also a name is no sign of a person."""
    from faker.providers.color import Provider as Colours
    from faker.providers.lorem.en_US import Provider as English

    calendar = "january february march april may june july august september october november december"
    calendar += (
        " jan feb mar apr jun jul aug sep oct nov dec mon tue wed thu fri sat sun summer autumn winter"
    )
    words = [*English.word_list, *Colours.all_colors, *calendar.split()]
    words += [word for part in English.parts_of_speech.values() for word in part]
    return frozenset(map(str.casefold, words))


@cache
def places() -> frozenset[str]:
    """Countries and their capitals, states and larger cities, in many languages."""
    from faker.providers.date_time import Provider as Zones

    lists = ("countries", "states", "provinces", "regions", "counties", "cities", "city_names")
    names = [name for provider in providers("address").values() for name in listed(provider, *lists)]
    names += [country.capital for country in Zones.countries]
    names += [
        zone.split("/")[-1].replace("_", " ") for country in Zones.countries for zone in country.timezones
    ]
    return frozenset(map(str.casefold, names))


@cache
def _faker(locale: str) -> Any:
    from faker import Factory

    return Factory.create(locale, use_weighting=False)


def faker_for(request: StandInRequest) -> Any:
    """Faker's generator for the column's locale, seeded from the request."""
    return _faker(request.style.get("locale", "en_US")).seed_instance(int(request.rng.integers(2**63)))
