"""Places and products, which are nobody's details, and companies."""

import re

from satisfit import ColumnSample, Recognition, StandInRequest
from satisfit_plugins.kinds import words
from satisfit_plugins.kinds.words import BY_CONTENT, BY_NAME, CODE, GUESSED, name_ends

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
_PRODUCT_CODE = "sku|stock ?code|asin"
_LEGAL_FORM = re.compile(
    r"(?i)\w.*\b(inc|llc|ltd|limited|plc|corp|corporation|co|company|group|gmbh|ag|kg|s\.?a|s\.?l|sarl|srl|s\.?p\.?a"
    r"|b\.?v|ab|oy|pty|ltda|and sons|& sons)\.?"
)
_COMPANY = (
    "(company|employer|organi[sz]ation|business|supplier|vendor|firm|firma|entreprise|empresa)( ?name)?"
)


def _named_as(sample: ColumnSample, things: str, codes: str) -> bool:
    """Numbers count only under a name that makes them codes: `city` may be miles a gallon."""
    if sample.reads_as not in ("text", "whole number"):
        return False
    coded = name_ends(sample, rf"{codes}|({things}) ?({CODE})|({CODE}) (de |du |del )?({things})")
    return coded or (
        sample.reads_as == "text" and name_ends(sample, rf"({things})( ?(name|title|description))?")
    )


def recognise_place(sample: ColumnSample) -> Recognition | None:
    if _named_as(sample, _PLACE, _POSTCODE):
        return Recognition(BY_NAME)
    # A few labels are kept as they are anyway, which saves loading the lists.
    worded = (
        sample.reads_as == "text" and sample.distinct > 7 and sample.mostly(lambda text: text[-1].isalpha())
    )
    known = worded and sample.mostly(lambda text: text.casefold() in words.places(), 0.5)
    return Recognition(BY_NAME - 0.1) if known else None


def recognise_product(sample: ColumnSample) -> Recognition | None:
    if _named_as(sample, _PRODUCT, _PRODUCT_CODE):
        return Recognition(BY_NAME)
    # The title of a job or a book is short. That of a complaint may say anything.
    titled = (
        sample.reads_as == "text"
        and name_ends(sample, _JOB)
        and sample.mostly(lambda t: t.count(" ") < 4, 0.7)
    )
    return Recognition(GUESSED - 0.05) if titled else None


def recognise_company(sample: ColumnSample) -> Recognition | None:
    if sample.reads_as != "text" or not sample.mostly(re.compile(r"[^\W\d]{3}").search, 0.7):
        return None
    style = {"case": words.case_of(sample)}
    if sample.distinct > 2 and sample.mostly(
        lambda text: len(text) < 100 and _LEGAL_FORM.fullmatch(text), 0.35
    ):
        return Recognition(BY_CONTENT + 0.01, style)
    return Recognition(BY_NAME + 0.01, style) if name_ends(sample, _COMPANY) else None


def draw_company(request: StandInRequest) -> list[str]:
    fake = words.faker_for(request)
    return words.in_case((fake.company() for _ in range(request.count)), request)
