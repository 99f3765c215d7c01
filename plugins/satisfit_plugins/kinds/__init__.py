"""The built-in kinds of column: people's details, check digits, and things. All are heuristics."""

from satisfit import ColumnKind, Function, hookimpl

_FUNCTIONS = {
    "ean": "a barcode with its check digit: EAN-8, EAN-13, UPC or GTIN-14",
    "email": "an email address, by its syntax alone",
    "iban": "an IBAN of its country's form, with its check digits",
    "isbn": "an ISBN of 10 or 13 digits, with its check digit",
    "luhn": "digits that pass Luhn's check, as a payment card's do",
}


def _kind(name: str, module: str, summary: str, *, drawn: bool = False, **details: str | bool) -> ColumnKind:
    stem = name.replace(" ", "_")
    code = {"recognise": f"{__name__}.{module}:recognise_{stem}"}
    code |= {"draw": f"{__name__}.{module}:draw_{stem}"} if drawn else {}
    return ColumnKind(name, summary=summary, **code, **details)  # type: ignore[arg-type]


@hookimpl
def satisfit_column_kinds() -> list[ColumnKind]:
    return [
        _kind("name", "names", "a person's first, last or full name", drawn=True, personal=True),
        _kind("username", "names", "a person's login", drawn=True, personal=True),
        _kind("email", "contacts", "an email address", drawn=True, check="email", personal=True),
        _kind("phone", "contacts", "a phone or fax number", drawn=True, personal=True),
        _kind("street", "contacts", "a street address", drawn=True, personal=True),
        _kind("ip address", "contacts", "an IPv4 or IPv6 address", drawn=True, personal=True),
        _kind(
            "personal text", "contacts", "text with an email or a number in it, or a secret", personal=True
        ),
        _kind("person id", "people", "a person's id, account or national number", personal=True),
        _kind("birth date", "people", "a date of birth", personal=True),
        _kind("trait", "people", "sex, age, pay or health", trait=True),
        _kind("card", "codes", "a payment card", drawn=True, check="luhn", personal=True),
        _kind("iban", "codes", "a bank account", drawn=True, check="iban", personal=True),
        _kind("barcode", "codes", "an EAN, UPC or GTIN", drawn=True, check="ean"),
        _kind("isbn", "codes", "a book's number", drawn=True, check="isbn"),
        _kind("luhn number", "codes", "another number with Luhn's check digit", drawn=True, check="luhn"),
        _kind("company", "things", "a company's name", drawn=True),
        _kind("place", "things", "a country, region, city or postcode"),
        _kind("product", "things", "the name or code of a product, or of another thing in a catalogue"),
    ]


@hookimpl
def satisfit_functions() -> list[Function]:
    return [Function(name, f"{__name__}.functions:{name}", summary=text) for name, text in _FUNCTIONS.items()]
