"""What else marks a person: an id or a national number, a date of birth, and traits."""

import re
from dataclasses import replace
from importlib import import_module

from satisfit import ColumnSample, Recognition
from satisfit_plugins.kinds import words
from satisfit_plugins.kinds.words import BY_NAME, CODE, FEW, GUESSED, MOST, ROLE, is_called, name_ends

_ID_NAME = (
    rf"({ROLE}|subject|account|acct|card|policy|passport|licen[cs]e|national|insurance|badge|personal|konto)"
    rf" ?({CODE})|({CODE}) (de |du |del )?({ROLE})|social security( number| no)?|tax (id|number|no)"
    r"|ssn|sin|nino|nhs|mrn|dni|nie|cpf|bsn|pesel|aadhaar|iban|passport|personnummer|codice fiscale"
    r"|(credit|debit) card|(licen[cs]e|number) plate"
)
_NATIONAL = {
    "us.ssn": r"\d{3}-\d\d-\d{4}",
    "ca.sin": r"\d{3}[ -]?\d{3}[ -]?\d{3}",
    "gb.nhs": r"\d{3}[ -]?\d{3}[ -]?\d{4}",
    "br.cpf": r"\d{3}\.?\d{3}\.?\d{3}-?\d\d",
    "es.dni": r"\d{8}-?[A-Z]",
    "nl.bsn": r"\d{8,9}",
    "fr.nir": r"[12][\dAB ]{14,20}",
    "de.idnr": r"[\d ]{11,14}",
    "it.codicefiscale": r"[A-Z]{6}\w{10}",
    "pl.pesel": r"\d{11}",
    "se.personnummer": r"\d{6,8}[-+]?\d{4}",
    "fi.hetu": r"\d{6}[-+A]\d{3}\w",
    "in_.aadhaar": r"\d{4} ?\d{4} ?\d{4}",
}
"""python-stdnum's modules for people's numbers, each with the shape that makes it worth importing."""
_BIRTH_NAME = (
    r".*(birth|geburt|naissance|nacimiento|nascita|nascimento|geboorte|urodzenia|fodelse|рожден|出生|生年月日).*"
    r"|(.* )?(dob|d o b|born|bday|geboren)( .*)?"
)
_TRAIT_NAME = (
    r"sex|gender|age|salary|wage|income|diagnosis|ethnicity|race|religion|marital( status)?|nationality"
    r"|blood (type|group)|geschlecht|alter|gehalt|diagnose|sexe|salaire|sexo|edad|salario|diagnostico"
)
_SEXES = {"m", "f", "w", "male", "female", "man", "woman"}
_MOST_COUNTED = 12
"""So many small numbers under `passenger` are a count. More are ids, as those of a study's subjects are."""
_BORN_FROM, _BORN_UNTIL, _GENERATION = 1900, 2012, 15
"""Adults' births spread over a generation within these years. Dates of business are closer, or later."""
_DAYS_OF_A_SERIES, _ROWS_OF_A_CROWD = 150, 5
"""So many days a year are a series, such as a share's prices, unless each has as many rows as a crowd's."""


def _is_national(sample: ColumnSample) -> bool:
    shaped = (module for module, shape in _NATIONAL.items() if sample.mostly(re.compile(shape).fullmatch))
    return any(sample.mostly(import_module(f"stdnum.{module}").is_valid, MOST) for module in shaped)


def recognise_person_id(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as == "number" and sample.mostly(re.compile(r"\+?[\d ]{9,}").fullmatch):
        digits = [text.replace(" ", "") for text in sample.values]
        sample = replace(sample, values=digits, reads_as="whole number")
    if sample.reads_as not in ("text", "whole number"):
        return None
    if sample.mostly(re.compile(r"(?i)([0-9a-f]{2}[:-]){5}[0-9a-f]{2}").fullmatch):
        return Recognition(GUESSED)  # A device's hardware address.
    coded = sample.mostly(re.compile(r"\d").search, MOST)
    if coded and sample.distinct >= words.SEVERAL and _is_national(sample):
        return Recognition(words.BY_CONTENT + 2 * words.AHEAD)
    long = coded and sample.mostly(lambda text: len(text) >= words.LONG, words.HALF)
    if name_ends(sample, _ID_NAME) and (long or sample.distinct >= (FEW if coded else words.MANY)):
        return Recognition(BY_NAME)
    if coded and is_called(sample, f"{ROLE}|subject|account") and "0" not in sample.values:
        enough = sample.distinct >= (FEW if sample.reads_as == "text" or long else _MOST_COUNTED + 1)
        if enough and sample.mostly(lambda text: text.count(" ") < 2):
            return Recognition(BY_NAME)
    # Long numbers of one length that recur are no measurements. Seconds since 1970 and 2024013112 are times.
    length = sorted(map(len, sample.values))[len(sample.values) // 2]
    number = re.compile(
        r"(?!1\d{9}$|1\d{12}$|20[0-3]\d[01])\d{9,19}(?<!00)|\d{3}-\d\d-\d{4}|[*Xx -]{4,}\d{4}"
    )
    if sample.mostly(lambda text: len(text) == length and number.fullmatch(text), MOST):
        recurs = FEW <= sample.distinct <= sample.rows / 2
        return Recognition(GUESSED) if recurs or sample.reads_as == "text" else None
    return None


def recognise_birth_date(sample: ColumnSample) -> Recognition | None:
    """By content: days scattered over a generation or more, which nearly all lie long ago."""
    if is_called(sample, _BIRTH_NAME) and sample.reads_as in ("text", "date"):
        return Recognition(BY_NAME) if sample.mostly(re.compile(r"\d\d\D+\d\d|\d{6}").search, MOST) else None
    if sample.reads_as != "date" or not sample.mostly(lambda text: "T" not in text):
        return None
    years = sorted(int(text[:4]) for text in sample.values)
    early, late = years[len(years) // 10], years[-1 - len(years) // 10]
    monthly = len({text[8:10] for text in sample.values}) < words.SEVERAL
    daily = sample.distinct >= _DAYS_OF_A_SERIES * (years[-1] - years[0] + 1)
    series = monthly or (daily and sample.rows <= _ROWS_OF_A_CROWD * sample.distinct)
    adults = early >= _BORN_FROM and early + _GENERATION <= late <= _BORN_UNTIL
    return Recognition(GUESSED) if adults and not series else None


def recognise_trait(sample: ColumnSample) -> Recognition | None:
    sexes = sample.distinct <= FEW and sum(text.casefold() in _SEXES for text in sample.values) > 1
    return Recognition(GUESSED) if sexes or name_ends(sample, _TRAIT_NAME) else None
