"""Places and products, which are nobody's details, and companies."""

import re

from satisfit import ColumnSample, Recognition, StandInRequest
from satisfit_plugins.kinds import words
from satisfit_plugins.kinds.words import AHEAD, BY_CONTENT, BY_NAME, CODE, GUESSED, MANY, name_ends

_PLACE = (
    "country|nation|state|province|region|county|district|borough|city|town|village|suburb|zone|territory"
    "|neighbou?rhood|airport|port|station|origin|dest|destination|route|store|shop|branch|office|site|warehouse"
    "|land|stadt|ort|bundesland|filiale|pays|ville|pais|ciudad|provincia|cidade|citta|paese|stad|plaats|город"
)
_POSTCODE = "zip|zip ?code|post(al)? ?code|plz|postleitzahl|code postal|codigo postal|cep|pin ?code"
_PRODUCT = (
    "product|item|article|part|material|model|brand|make|category|genre|book|film|movie|album|track|song|course"
    "|drug|dish|species|team|produkt|artikel|marke|produit|producto|articulo|prodotto|produto|товар"
)
_JOB = "title|job|role|position|occupation|department|dept"
_TITLE_WORDS = 4
"""A job's title is short, though `Vice President, Sales` is one. That of a complaint may say anything."""
_PRODUCT_CODE = "sku|stock ?code|asin"
_COMPANY = "company|employer|organi[sz]ation|business|supplier|vendor|firm|firma|entreprise|empresa"
_INCORPORATED = 0.35
"""The share of companies' names that end in a legal form. Lower, `Self-emp-inc` makes jobs companies."""


def _named_as(sample: ColumnSample, things: str, codes: str) -> bool:
    """Numbers count only under a name that makes them codes: `city` may be miles a gallon."""
    if sample.reads_as not in ("text", "whole number"):
        return False
    coded = name_ends(sample, rf"{codes}|({things}) ?({CODE})|({CODE}) (de |du |del )?({things})")
    worded = sample.reads_as == "text" and name_ends(sample, rf"({things})( ?(name|title|description))?")
    return coded or worded


def recognise_place(sample: ColumnSample) -> Recognition | None:
    if _named_as(sample, _PLACE, _POSTCODE):
        return Recognition(BY_NAME)
    # A few labels are kept as they are anyway, which saves loading the lists.
    worded = sample.distinct >= MANY and sample.mostly(lambda text: text[-1].isalpha())
    known = worded and sample.mostly(lambda text: text.casefold() in words.places(), words.HALF)
    return Recognition(BY_NAME - AHEAD) if known else None


def recognise_product(sample: ColumnSample) -> Recognition | None:
    if _named_as(sample, _PRODUCT, _PRODUCT_CODE):
        return Recognition(BY_NAME)
    titled = sample.reads_as == "text" and name_ends(sample, _JOB)
    short = titled and sample.mostly(lambda text: text.count(" ") < _TITLE_WORDS, words.MOST)
    return Recognition(GUESSED) if short else None


def recognise_company(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as != "text" or not sample.mostly(re.compile(r"[^\W\d]{3}").search, words.MOST):
        return None
    style = {"case": words.case_of(sample)}
    if sample.distinct >= words.FEW and sample.mostly(words.LEGAL_FORM.fullmatch, _INCORPORATED):
        return Recognition(BY_CONTENT + AHEAD, style)
    return Recognition(BY_NAME, style) if name_ends(sample, f"({_COMPANY})( ?name)?") else None


def draw_company(request: StandInRequest) -> list[str]:
    fake = words.faker_for(request)
    return words.in_case((fake.company() for _ in range(request.count)), request)
