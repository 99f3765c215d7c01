"""Numbers with check digits, through python-stdnum."""

import re
from collections.abc import Callable
from dataclasses import replace

from satisfit import ColumnSample, Recognition, StandInRequest
from satisfit_plugins.kinds import functions
from satisfit_plugins.kinds.templates import filled, templates_of
from satisfit_plugins.kinds.words import AHEAD, BY_CONTENT, BY_NAME, CHECKED, SEVERAL, name_ends


def _compact(text: str) -> str:
    return text.replace(" ", "").replace("-", "")


def _recognised(
    sample: ColumnSample, shape: str, check: Callable[[str], bool], called: str, confidence: float, kept: int
) -> Recognition | None:
    """`kept` is the beginning that says what kind of number it is, such as the 978 of a book."""
    # Five different numbers pass a check of one digit by chance once in 100,000 columns.
    if sample.reads_as in ("number", "date") or (sample.distinct < SEVERAL and not name_ends(sample, called)):
        return None
    if not sample.mostly(lambda text: re.fullmatch(shape, _compact(text))) or not sample.mostly(check):
        return None
    valid = list(filter(check, sample.values))
    return Recognition(confidence, {"templates": templates_of(valid, lambda _: kept, 7)})


def _with_last_digit(request: StandInRequest, digit: Callable[[str], str]) -> list[str]:
    return [text[:-1] + digit(_compact(text[:-1])) for text in filled(request)]


def recognise_card(sample: ColumnSample) -> Recognition | None:
    return _recognised(sample, r"[1-6]\d{11,18}", functions.luhn, ".*(card|cc|pan|karte|carte).*", CHECKED, 2)


def recognise_luhn_number(sample: ColumnSample) -> Recognition | None:
    return _recognised(sample, r"\d{6,24}", functions.luhn, "imei", BY_NAME - AHEAD, 1)


def draw_card(request: StandInRequest) -> list[str]:
    from stdnum.luhn import calc_check_digit

    return _with_last_digit(request, calc_check_digit)


draw_luhn_number = draw_card


def recognise_barcode(sample: ColumnSample) -> Recognition | None:
    shape = r"\d{8}|\d{11,14}"
    return _recognised(sample, shape, functions.ean, "barcode|ean|upc|gtin", BY_CONTENT + AHEAD, 2)


def draw_barcode(request: StandInRequest) -> list[str]:
    from stdnum.ean import calc_check_digit

    return _with_last_digit(request, calc_check_digit)


def recognise_isbn(sample: ColumnSample) -> Recognition | None:
    return _recognised(sample, r"(97[89])?\d{9}[\dXx]", functions.isbn, "isbn", BY_CONTENT + 2 * AHEAD, 4)


def draw_isbn(request: StandInRequest) -> list[str]:
    from stdnum.ean import calc_check_digit
    from stdnum.isbn import to_isbn10

    def digit(start: str) -> str:
        if len(start) > 9:
            return calc_check_digit(start)
        return to_isbn10(f"978{start}{calc_check_digit(f'978{start}')}")[-1]

    return _with_last_digit(request, digit)


def recognise_iban(sample: ColumnSample) -> Recognition | None:
    fits = re.compile(r"[A-Za-z]{2}\d\d[\w ]{11,40}").fullmatch
    if not sample.mostly(fits) or not sample.mostly(functions.iban):
        return None
    # The country and the start of the bank's code stay. The check digits are no part of a shared beginning.
    valid = [f"{text[:2]}00{text[4:]}" for text in sample.values if functions.iban(text)]
    return Recognition(CHECKED, {"templates": templates_of(valid, lambda text: 8 + (text[4] == " "), 12)})


def draw_iban(request: StandInRequest) -> list[str]:
    """Belgium, Spain and some others have a check of their own inside, which trial and error meets."""
    from stdnum.iban import calc_check_digits, is_valid

    drawn = []
    for text in filled(request):
        shape = text[:9] + re.sub(r"\d", "#", text[9:])
        for _ in range(4):
            if is_valid(text := text[:2] + calc_check_digits(text) + text[4:]):
                break
            tries = filled(replace(request, count=100, style={"templates": {shape: 1}}, attempt=0))
            whole = (own[:2] + calc_check_digits(own) + own[4:] for own in tries)
            text = next(filter(is_valid, whole), text)
        drawn.append(text)
    return drawn
