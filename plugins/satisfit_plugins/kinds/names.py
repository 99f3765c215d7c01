"""People's names, known by Faker's lists for about ninety locales, and logins."""

import re
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from string import ascii_uppercase

from satisfit import ColumnSample, Recognition, StandInRequest
from satisfit_plugins.kinds import words
from satisfit_plugins.kinds.words import BY_NAME, FEW, GUESSED, HALF, MANY, MOST, ROLE, SOME, name_ends, pick

_FIRST = "(first|given|fore|middle|nick|christian) ?name|fname|vorname|prenom|voornaam|imie|fornamn|имя"
_LAST = (
    "(last|family|sur|maiden) ?name|lname|nachname|familienname|nom de famille|apellidos?|cognome|sobrenome"
    "|achternaam|nazwisko|efternamn|фамилия"
)
_NAME = "name|nom|nombre|nome|naam|namn|navn"
_FULL = (
    f"(full|legal|ship|shipping|billing|{ROLE}) ?({_NAME})"
    f"|({_NAME}) (completo|complet|(de |du |del )?({ROLE}))|фио|姓名|氏名"
)
_TITLES = {"mr", "mrs", "ms", "miss", "master", "dr", "prof", "rev", "sir"}
_TITLES |= {"herr", "frau", "mme", "sr", "sra"}
_PARTICLES = {"de", "del", "da", "dos", "do", "di", "du", "la", "le", "van", "von", "der", "den", "jr", "bin"}
_TOKEN = re.compile(r"""[^\s,.()"]+""")
_IDEOGRAPHS = re.compile("[\u4e00-\u9fff\uac00-\ud7af]{2,5}")
_OTHER_PEOPLE = re.compile(r"(?<=\w) ?[&;/].*|(\w \S+), \S+ \S.*")
"""All but the first of several who share a cell, as the authors of a book do."""
_AS_IN_A_REGISTER = re.compile(r"(\w\. ?)+\S+|\S+, \S+|[\u3040-\ud7af]{1,5},? [\u3040-\ud7af]{1,5}")
_SURNAME_END = re.compile(
    r"\w{3}(sk[iayá]|cki|wicz|czyk|[oe]v[aá]|nen|sson|escu|oğlu|[ео]ва?|ина?|ский|ко|ης|ος)$"
)
_MOST_WORDS = 6
"""A cell with more words is a sentence. Long Spanish and Portuguese names have up to this many."""
_LISTED = 0.6
"""The share of cells in the lists that is a sign alone. At 0.5 fruit passes; at 0.7 real names fail."""


@cache
def _listed(role: str, locale: str) -> list[str]:
    lists = (f"{role}_names", f"{role}_names_male", f"{role}_names_female", f"unisex_{role}_names")
    # A locale without a list of its own inherits John Doe.
    names = set(words.listed(words.providers("person")[locale], *lists))
    return sorted(names - {"John", "Jane", "Doe"} if len(names) > 3 and locale[:2] != "en" else names)


@cache
def _known(role: str) -> frozenset[str]:
    names = (name for locale in words.providers("person") for name in _listed(role, locale))
    return frozenset(map(str.casefold, names))


def _parts(text: str) -> list[str]:
    """Its words, without titles, particles and initials."""
    found = [word for word in _TOKEN.findall(text.casefold()) if word not in _TITLES | _PARTICLES]
    return [word for word in found if len(word) > 1 or not word.isascii()]


def _has_shape(text: str) -> bool:
    return not re.search(r"[\d@_/&:+=<>#%]", text) and 0 < len(_parts(text)) <= _MOST_WORDS


def _is_known(word: str, *roles: str) -> bool:
    return word not in words.ordinary_words() and any(word in _known(role) for role in roles)


def _is_full_name(text: str) -> bool:
    """Whether a listed name stands beside another word, and no ordinary word does."""
    if _IDEOGRAPHS.fullmatch(text):
        return any(text[:size] in _known("last") for size in (1, 2))
    parts = _parts(text)
    if len(_TOKEN.findall(text)) < 2 or not _has_shape(text):
        return False
    names = [word for word in parts if word in _known("first") or word in _known("last")]
    titled = any(word in _TITLES for word in _TOKEN.findall(text.casefold())[:2])
    ordinary = any(word in words.ordinary_words() for word in parts if word not in names)
    listed = any(_is_known(word, "first") for word in parts) or _is_known(parts[-1], "last")
    return titled or (listed and not ordinary and text.casefold() not in words.places())


def _is_single_name(text: str, *roles: str) -> bool:
    word = text.casefold()
    return len(word) > 2 and _is_known(word, *roles) and word not in words.places()


def _may_be_name(text: str) -> bool:
    """Two or three capitalised words or initials, none of which is ordinary or a place."""
    words_in = [word for word in _TOKEN.findall(text) if word.casefold() not in _PARTICLES]
    if not 1 < len(words_in) < 4 or any(word[0].islower() for word in words_in):
        return False
    unlisted = [word for word in _parts(text) if word not in _known("first") and word not in _known("last")]
    ordinary = not words.ordinary_words().isdisjoint(unlisted)
    return not ordinary and words.places().isdisjoint([text.casefold(), *unlisted])


def _is_any_name(text: str) -> bool:
    return _is_full_name(text) or _is_single_name(text, "first", "last") or bool(_SURNAME_END.search(text))


def _confidence(sample: ColumnSample) -> float:
    named = name_ends(sample, f"{_FIRST}|{_LAST}|{_FULL}")
    # Customers may be companies and people alike, and a column of companies would store its cells.
    rest = replace(sample, values=list(filterfalse(words.LEGAL_FORM.fullmatch, sample.values)))
    if (1 if named else FEW) <= len(rest.values) < len(sample.values) and rest.mostly(_is_full_name, HALF):
        return words.BY_CONTENT + words.AHEAD
    if named and sample.mostly(_has_shape, HALF):
        return BY_NAME
    sample = replace(sample, values=[_OTHER_PEOPLE.sub(r"\1", text) for text in sample.values])
    if not sample.mostly(_has_shape, MOST):
        return 0
    spaced = sample.mostly(lambda text: " " in text or "," in text or _IDEOGRAPHS.fullmatch(text), HALF)
    confidence = _of_full_names(sample) if spaced else _of_single_words(sample)
    if not (name_ends(sample, f"{ROLE}|[a-z]+ed by") or words.is_called(sample, _NAME)):
        return confidence
    if sample.mostly(_is_any_name, SOME):
        return max(confidence, BY_NAME)
    unknown = sample.mostly(lambda text: words.ordinary_words().isdisjoint(_parts(text)), MOST)
    capitalised = sample.distinct >= FEW and sample.mostly(lambda text: not text.islower())
    return max(confidence, GUESSED * (unknown and capitalised))


def _of_full_names(sample: ColumnSample) -> float:
    many = sample.distinct >= MANY
    if sample.mostly(_is_full_name, _LISTED):
        return words.BY_CONTENT if many and sample.mostly(_is_full_name, MOST) else GUESSED
    if sample.distinct < FEW or not sample.mostly(lambda own: _may_be_name(own) or _is_full_name(own), MOST):
        return 0
    written_so = sample.mostly(_AS_IN_A_REGISTER.fullmatch, MOST)
    return GUESSED * (many or written_so or sample.mostly(_is_any_name, SOME))


def _of_single_words(sample: ColumnSample) -> float:
    if sample.distinct < FEW or not sample.mostly(lambda text: len(text) > 2, MOST):
        return 0
    if sample.mostly(lambda text: _is_single_name(text, "first"), MOST):
        return GUESSED
    capitalised = sample.distinct >= words.SEVERAL and sample.mostly(lambda text: not text.islower())
    # Next to half of a name, words that are neither ordinary nor places are its other half.
    if capitalised and set(sample.beside.get("name", {}).get("forms", ())) & {"{first}", "{last}"}:
        usual = words.ordinary_words() | words.places()
        if sample.mostly(lambda text: text.casefold() not in usual, MOST):
            return GUESSED
    share = SOME if sample.distinct > 2 * MANY else _LISTED
    return GUESSED * (capitalised and sample.mostly(_is_any_name, share))


def _form(text: str, alone: str, surname_first: bool) -> str:
    """`Braund, Mr. Owen H.` as `{last}, Mr. {first} {initial}.`"""
    if _IDEOGRAPHS.fullmatch(text) and not alone:
        return "{last}{first}"
    tokens = [
        token for token in re.findall(r"[^\s,]+,?", text.split("(")[0]) if token.casefold() not in _PARTICLES
    ]
    named = [at for at, token in enumerate(tokens) if _parts(token)]
    if not named:
        return "{first} {last}"
    surname = named[0] if surname_first or tokens[named[0]].endswith(",") else named[-1]
    roles = dict(zip((at for at in named if at != surname), ("{first}", "{middle}"), strict=False))
    roles[surname] = "{first}" if len(tokens) == 1 and alone != "last" else "{last}"
    form = []
    for at, token in enumerate(tokens):
        word = token.rstrip(".,")
        role = word if word.casefold() in _TITLES else "{initial}" if len(word) == 1 else ""
        if role := roles.get(at, role):
            form.append(role + token[len(word) :])
    return " ".join(form).rstrip(",")


def _locale(parts: list[str]) -> str:
    """The locale whose lists hold most of these words. English speakers have names from everywhere."""
    seen = set(parts) | {part[:size] for part in parts if _IDEOGRAPHS.fullmatch(part) for size in (1, 2)}

    def fit(locale: str) -> float:
        lists = [_listed(role, locale) for role in ("first", "last")]
        if min(map(len, lists)) < 30 or locale == "en":
            return -1
        lists += [_listed("first", "en")] * (locale == "en_US")
        return len(seen.intersection(name.casefold() for own in lists for name in own)) + (locale == "en_US")

    return max(words.providers("person"), key=fit)


def recognise_name(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as != "text" or not (confidence := _confidence(sample)):
        return None
    some = [parts for text in sample.values[:: len(sample.values) // 200 + 1] if (parts := _parts(text))]

    def known(role: str, place: int) -> int:
        return sum(parts[place] in _known(role) for parts in some)

    alone = "first" if name_ends(sample, _FIRST) else "last" if name_ends(sample, _LAST) else ""
    if not alone and known("last", 0) > known("first", 0) and not sample.mostly(_IDEOGRAPHS.fullmatch, HALF):
        alone = "last"
    surname_first = known("last", 0) + known("first", -1) > known("first", 0) + known("last", -1)
    forms = words.commonest(_form(text, alone, surname_first) for text in sample.values)
    if alone and sample.mostly(lambda text: len(text.split()) == 1, MOST):
        forms = {f"{{{alone}}}": 1}
    locale = _locale([word for parts in some for word in parts])
    return Recognition(confidence, {"forms": forms, "locale": locale, "case": words.case_of(sample)})


def draw_name(request: StandInRequest) -> list[str]:
    count, rng = request.count, request.rng
    first, last = (_listed(role, request.style["locale"]) for role in ("first", "last"))
    lists = {"first": first, "middle": first, "last": last, "initial": list(ascii_uppercase)}
    drawn = {role: pick(names, count, rng) for role, names in lists.items()}
    # A table may hold every listed name, so a few are blends of two.
    for at in range(count if request.attempt > 12 else 0):
        for role in ("first", "last"):
            drawn[role][at] = drawn[role][at][:3] + drawn["middle"][at][-3:].lower()
    names = [
        re.sub(r"\{(\w+)\}", lambda role: drawn[role[1]][at], form)  # noqa: B023
        for at, form in enumerate(pick(request.style["forms"], count, rng))
    ]
    return words.in_case(names, request)


def handles(request: StandInRequest) -> list[str]:
    """`ann.lee`, `alee7` and the like, from each row's own name where it has one."""
    count, rng = request.count, request.rng
    firsts, lasts = (pick(_listed(role, "en_US"), count, rng) for role in ("first", "last"))
    names, styles = request.beside.get("name", [""] * count), rng.integers(4, size=count).tolist()
    numbers = rng.integers(1, 10 ** min(2 + request.attempt // 4, 9), count) * (request.attempt > 2)
    drawn = []
    for name, first, last, style, number in zip(names, firsts, lasts, styles, numbers.tolist(), strict=True):
        own = [word for word in re.findall("[a-z]{2,}", words.unaccented(name)) if word not in _TITLES]
        one, other = (own[0], own[-1]) if len(own) > 1 else (own[0] if own else first.lower(), last.lower())
        handle = (f"{one}.{other}", f"{one}.{other}", f"{one[0]}{other}", f"{one}_{other}")[style]
        drawn.append(f"{handle}{number or ''}")
    return drawn


def recognise_username(sample: ColumnSample) -> Recognition | None:
    named = name_ends(sample, "user ?name|login|screen ?name|handle|nickname|benutzername|identifiant")
    worded = sample.reads_as == "text" and sample.mostly(re.compile(r"@?[\w.-]+").fullmatch)
    if not worded or sample.distinct < FEW:
        return None
    # `eli.dormigan` names its owner, whatever the column is called.
    dotted = sample.mostly(lambda text: re.fullmatch(r"[a-z]+[._][a-z]+\d*", text), MOST)
    if named or (dotted and sample.mostly(lambda text: _is_known(re.split("[._]", text)[0], "first"), HALF)):
        return Recognition(BY_NAME + words.AHEAD if named else GUESSED, {"case": words.case_of(sample)})
    return None


def draw_username(request: StandInRequest) -> list[str]:
    return words.in_case(handles(request), request)
