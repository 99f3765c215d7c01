"""The functions that rules can call. Each stands alone, because the Python export copies its source."""


def luhn(text: str) -> bool:
    from stdnum.luhn import is_valid

    return is_valid(text.replace(" ", "").replace("-", ""))


def iban(text: str) -> bool:
    from stdnum.iban import is_valid

    # A country's own checks include lists of banks, which go out of date.
    return is_valid(text, check_country=False)


def ean(text: str) -> bool:
    from stdnum.ean import is_valid

    # A barcode that was stored as a number has lost its leading zero.
    return is_valid(text.zfill(12) if len(text) == 11 else text)


def isbn(text: str) -> bool:
    from stdnum.isbn import is_valid

    return is_valid(text)


def email(text: str) -> bool:
    import re

    word = r"[\w!#$%&'*+/=?^`{|}~-]+"
    return len(text) <= 254 and bool(re.fullmatch(rf"{word}(\.{word})*@([\w-]+\.)+[^\W_][\w-]+", text))
