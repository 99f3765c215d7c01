"""Vouchers such as V482133-R: six digits, and a letter that checks them."""

from satisfit import ColumnKind, Function, hookimpl

LETTERS = "ABCDEFGHJKLMNPQRSTVWXYZ"


def letter_of(digits):
    return LETTERS[sum(place * int(digit) for place, digit in enumerate(digits, 2)) % 23]


def is_voucher(text):
    digits = text[1:7]
    return len(digits) == 6 and digits.isdecimal() and text == f"V{digits}-{letter_of(digits)}"


def draw(request):
    numbers = request.rng.integers(100_000, 1_000_000, request.count)
    return [f"V{number}-{letter_of(str(number))}" for number in numbers]


@hookimpl
def satisfit_functions():
    return [Function("is_voucher", f"{__name__}:is_voucher", summary="a voucher with its check letter")]


@hookimpl
def satisfit_column_kinds():
    return [ColumnKind("voucher", check="is_voucher", draw=f"{__name__}:draw", summary="a voucher's code")]
