"""Ways to reach a person: emails, phones, streets and IP addresses, and text that holds them."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from satisfit import ColumnSample, Recognition, StandInRequest
from satisfit_plugins.kinds import functions, words
from satisfit_plugins.kinds.names import handles
from satisfit_plugins.kinds.templates import filled, templates_of
from satisfit_plugins.kinds.words import BY_CONTENT, BY_NAME, GUESSED, HALF, MOST, SOME, is_called

_RESERVED_DOMAINS = ("example.com", "example.org", "example.net")
"""RFC 2606 keeps them from ever receiving mail."""

_PHONE = re.compile(r"\+?[\d(][\d ()./-]{5,22}\d( ?(x|ext\.?) ?\d{1,6})?")
_PHONE_NAME = (
    r"(.* )?((tele|cell|mobile)?phone|tel|mobile|cell|fax|msisdn|telefon[oe]?|telefoon|handy|mobil|movil"
    r"|celular|portable|телефон|电话|電話)( ?(no|nr|num|number|nummer|home|work))?"
)
_REGIONS = ("US", "GB", "DE", "FR", "IN", "BR", "CN", "JP", "AU", "ES", "IT", "NL")
"""Where a number without a country code is looked up."""
_LOCAL, _WITH_AREA = 7, 10
"""The least digits of a phone, and its characters with an area code. Shorter numbers are codes or counts."""
_IN_PLAN = 0.8
"""The share of the numbers that must fit a country's plan. At 0.7, French numbers are drawn as German."""

_STREETS = {
    "en_US": r"\b(street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|boulevard|blvd|court|ct|place|pl|terrace"
    r"|close|crescent|square|highway|hwy|parkway|circle|suite|apt|flat|box)\b",
    "de_DE": r"stra(ss|ß)e\b|str\.|(weg|platz|gasse|allee|ring|damm)\b",
    "fr_FR": r"\b(rue|chemin|impasse|quai|allée)\b",
    "es_ES": r"\b(calle|avenida|avda|paseo|plaza|camino|carrera|pasaje|ronda|cuesta|callejón|glorieta)\b",
    "it_IT": r"\b(via|viale|piazza|corso|vicolo|strada|contrada|borgo)\b",
    "pt_BR": r"\b(rua|praça|travessa|alameda|rodovia|largo|estrada|ladeira|viela|quadra)\b",
    "nl_NL": r"(straat|laan|plein|gracht|singel|dreef|steeg|pad|hof)\b",
    "sv_SE": r"(gatan|vägen|gränd|torget|stigen|vej|gade|veien|gata|katu|tie)\b",
    "pl_PL": r"\b(ul|ulica|al|aleja|plac)\b",
    "tr_TR": r"\b(sokak|sokağı|sk|caddesi|cad|bulvarı|mahallesi)\b",
    "hu_HU": r"\b(utca|út|útja|köz|tér|körút)\b",
    "ru_RU": r"\b(ул|улица|пр|пер|наб|аллея|проспект)\b",
    "zh_CN": r"[路街号]",
    "ja_JP": r"丁目|番地|[市区町] ?\d",
    "ko_KR": r"[로길] ?\d",
}
_NUMBERED = re.compile(r"^\d+\w?,? +\D\D|[^\W\d]\.?,? +\d+\w?($|,|\n|/)|[路街]\w*座|\d[号番]|[市区町] ?\d")
_HOUSE = re.compile(r"(\d+)\w?,? +([^\W\d]{3,}\.? +\D+)|([^\W\d]{3,}\D*) (\d+)[a-z]?")
_STREET_NAME = (
    r"(.* )?(address|addr|street|residence|stra(ss|ß)e|anschrift|adresse|adres|adress|direccion|domicilio"
    r"|indirizzo|endereco|rue|calle|адрес|地址|住所)( ?(line|one|two))*"
)
_DETAIL = re.compile(
    r"\w@[\w-]+\.\w|\+\d[\d ()-]{8,}\d|\(?\b\d{3}\)?[ .-]\d{2,3}[ .-]\d{4}\b|\b0\d{2,4} \d{3,4} ?\d{3,4}\b"
)
_SECRET_NAME = r"e ?mail( address)?|password|passwd|pwd|passwort|secret|(api|access|auth) (key|token)"


def recognise_email(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as == "text" and sample.mostly(lambda text: "@" in text and functions.email(text), MOST):
        return Recognition(words.CHECKED, {"case": words.case_of(sample)})
    return None


def draw_email(request: StandInRequest) -> list[str]:
    domains = words.pick(_RESERVED_DOMAINS, request.count, request.rng)
    return words.in_case(map("@".join, zip(handles(request), domains, strict=True)), request)


def _is_dialable(text: str, region: str | None) -> bool:
    import phonenumbers

    with suppress(phonenumbers.NumberParseException):
        return phonenumbers.is_valid_number(phonenumbers.parse(text, region))
    return False


def _dialling_code(text: str) -> int:
    """The length of `+44 2` or `(02`: what must stay for a number to look like one of its country."""
    found = re.match(r"(\+\d{1,3}\D+|\+\d\d)?[(0 ]*\d", text)
    return found.end() if found else 0


def recognise_phone(sample: ColumnSample) -> Recognition | None:
    def fits(text: str) -> bool:
        fraction = re.fullmatch(r"\d\.\d+", text)
        return bool(_PHONE.fullmatch(text)) and not fraction and sum(map(str.isdigit, text)) >= _LOCAL

    named = is_called(sample, _PHONE_NAME)
    if sample.reads_as == "number" and sample.mostly(re.compile(r"[+0][\d ]{10,}").fullmatch, HALF):
        sample = replace(sample, reads_as="text")  # Its spaces stand where an amount's might.
    quantity = sample.reads_as == "date" or (sample.reads_as == "number" and not named)
    if quantity or not sample.mostly(fits, MOST):
        return None
    numbers = list(filter(fits, sample.values))
    few = replace(sample, values=numbers[:: len(numbers) // 20 + 1])
    spaced = few.mostly(lambda text: len(text) >= _WITH_AREA and re.search(r"^[+(0]|\d\D+\d+\D", text), MOST)
    # Bare digits are valid in some country by chance, unless they are many and long.
    long = sample.distinct >= words.MANY and few.mostly(lambda text: len(text) >= _WITH_AREA)
    regions = _REGIONS if named or spaced else _REGIONS[:1] if long else ()
    region = next((own for own in regions if few.mostly(partial(_is_dialable, region=own), _IN_PLAN)), "")
    if not (named or spaced or region):
        return None
    international = few.mostly(lambda text: text[0] in "+(", MOST)
    confidence = BY_CONTENT if international else BY_NAME + words.AHEAD if named else GUESSED
    return Recognition(confidence, {"templates": templates_of(numbers, _dialling_code, 7), "region": region})


def draw_phone(request: StandInRequest) -> list[str]:
    """Where the column's numbers fit their country's plan, so do nearly all of these."""
    drawn, region = filled(request), request.style["region"]
    wrong = list(range(request.count)) if region else []
    # A plan seldom speaks of the last digits, so numbers that differ only there are looked up once.
    fits_plan = cache(partial(_is_dialable, region=region))
    for _ in range(8):
        wrong = [at for at in wrong if not fits_plan(drawn[at][:-4] + re.sub(r"\d", "5", drawn[at][-4:]))]
        for at, text in zip(wrong, filled(replace(request, count=len(wrong))), strict=True):
            drawn[at] = text
    return drawn


def recognise_street(sample: ColumnSample) -> Recognition | None:
    named = is_called(sample, _STREET_NAME)
    if sample.reads_as != "text" or not (named or sample.mostly(_NUMBERED.search, HALF)):
        return None
    few = [text.casefold() for text in sample.values[:: len(sample.values) // 100 + 1]]
    found = {locale: {text for text in few if re.search(own, text)} for locale, own in _STREETS.items()}
    share = len(set.union(*found.values())) / len(few)
    # `12 Tyler Mews`: no listed word, but house numbers beside names that differ too.
    houses = list(filter(None, map(_HOUSE.fullmatch, few)))
    names, numbers = ({house[one] or house[other] for house in houses} for one, other in ((2, 3), (1, 4)))
    likely = len(names) >= words.SEVERAL and min(len(names), len(numbers) + SOME * len(few)) > HALF * len(few)
    hinted = named and (share or sample.distinct >= words.MANY or any(map(_NUMBERED.search, few)))
    if not (share >= HALF or likely or hinted):
        return None
    style = {
        "locale": max(found, key=lambda locale: len(found[locale])),
        "case": words.case_of(sample),
        "number": "first" if sample.mostly(re.compile(r"\d").match, HALF) else "last",
        "town": sample.mostly(lambda text: re.search(r"[,\n].*\d{4}|,.*,", text), HALF),
    }
    style["number"] = style["number"] if sample.mostly(re.compile(r"\d").search, SOME) else ""
    return Recognition(BY_CONTENT if share >= HALF else BY_NAME + words.AHEAD if named else GUESSED, style)


def draw_street(request: StandInRequest) -> list[str]:
    fake, style = words.faker_for(request), request.style
    numbers = (10 ** request.rng.uniform(0, 3, request.count)).astype(int).tolist()
    if style["town"]:
        return words.in_case((fake.address().replace("\n", ", ") for _ in numbers), request)
    form = {"first": "{0} {1}", "last": "{1} {0}"}.get(style["number"], "{1}")
    return words.in_case((form.format(number, fake.street_name().strip()) for number in numbers), request)


def _is_ip_address(text: str) -> bool:
    with suppress(ValueError):
        return (text.count(".") == 3 or text.count(":") > 1) and bool(ipaddress.ip_address(text))
    return False


def recognise_ip_address(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as != "text" or not sample.mostly(_is_ip_address, MOST):
        return None
    # Versions such as 1.2.0.3 have small numbers only.
    small = sample.mostly(re.compile(r"\d(\.\d\d?){3}").fullmatch)
    if small and not words.name_ends(sample, "ip( address)?"):
        return None
    return Recognition(BY_CONTENT, {"six": sample.mostly(lambda text: ":" in text, HALF)})


def draw_ip_address(request: StandInRequest) -> list[str]:
    """From ranges that are nobody's on the internet (RFC 1918 and 3849)."""
    network = ipaddress.ip_network("2001:db8::/32" if request.style["six"] else "10.0.0.0/8")
    places = request.rng.integers(min(network.num_addresses, 2**62), size=request.count)
    return [str(network[place]) for place in places.tolist()]


def recognise_personal_text(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as != "text":
        return None
    named = words.name_ends(sample, _SECRET_NAME) and sample.distinct >= words.FEW
    if named and sample.mostly(lambda text: len(text) >= words.LONG, HALF):
        return Recognition(BY_NAME)
    # One cell is enough: as a label, it would be stored. A number alone is for the other kinds to judge.
    worded = (text for text in sample.values if "@" in text or re.search(r"[^\W\d]{3}\W* ", text))
    return Recognition(BY_NAME) if any(map(_DETAIL.search, worded)) else None
