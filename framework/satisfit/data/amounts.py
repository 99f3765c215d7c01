"""Numbers as people write them: `$5`, `12%`, `1,250`, `1 250,50 €`, `(30.00)`, `80 kg`.

A column's spelling is kept as a spreadsheet's number format, in the column's own marks: `$#,##0.00` or
`# ##0, €`. The zeros after the decimal mark are the digits that are always written. After a `;` comes the
dress of a negative number, if that is not a leading minus: `$0.00;($#)`.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from satisfit.base.arrays import Floats

CURRENCIES = "$€£¥₹₩₽₺₪฿₫₱¢"

_BEFORE = rf"[A-Z]{{0,2}}[{CURRENCIES}]\s?|[A-Z]{{3}}\s"
_AFTER = rf"\s?(?:[%‰°{CURRENCIES}]|°?[^\W\d_]{{1,4}}(?:/[^\W\d_]{{1,3}})?)"
_GRAMMAR = {
    mark: re.compile(
        rf"(?P<before>(?P<open>\()?[-+−]?(?P<prefix>{_BEFORE})?(?:(?<![-+−])[-−])?)(?=[{mark}]?[0-9])"
        rf"(?P<whole>[1-9][0-9]{{0,2}}(?P<group>[{other}'’\s])(?:[0-9]{{{least},3}}(?P=group))*[0-9]{{3}}"
        r"|0|[1-9][0-9]*|)"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?(?P<power>[eE][+-]?[0-9]+)?"
        rf"(?P<after>(?P<suffix>{_AFTER})?(?(open)\)|-?))"
    )
    for mark, other, least in (".,2", ",.3")  # In India, 1,25,000 is a number.
}
_FORMAT = re.compile(r"([^#0;]*)(?:#(.)##)?0([.,])(0*)([^;]*)(?:;(.*)#(.*))?")


def _negative(match: re.Match[str]) -> bool:
    return bool(match["open"]) or "-" in match["before"] or "−" in match["before"] or match[0][-1] == "-"


def parse(text: str, mark: str) -> tuple[float, str]:
    """The number under this decimal mark, or NaN, and its currency or unit."""
    match = _GRAMMAR[mark].fullmatch(text)
    if not match:
        return math.nan, ""
    _, _, prefix, whole, group, fraction, power, _, suffix = match.groups("")
    value = float(f"{whole.replace(group, '')}.{fraction}{power}")
    if not math.isfinite(value):
        return math.nan, ""
    return -value if _negative(match) else value, prefix.strip() + suffix.strip()


@lru_cache(maxsize=256)
def parts(spelling: str) -> tuple[str, ...]:
    """The prefix, group mark, decimal mark, fixed zeros and suffix, then a negative's prefix and suffix."""
    match = _FORMAT.fullmatch(spelling or "0.")
    if not match:
        raise ValueError(f"{spelling!r} is not a number format")
    prefix, *middle, suffix, before, after = match.groups("")
    return prefix, *middle, suffix, *((before, after) if before or after else (f"-{prefix}", suffix))


def symbol(spelling: str) -> str:
    """The currency or unit."""
    return parts(spelling)[0].strip() + parts(spelling)[4].strip()


def read(text: str, spelling: str) -> float:
    """The number, with or without the spelling's currency or unit. NaN if it is none, or has another unit."""
    value, unit = parse(text, parts(spelling)[2])
    return value if unit in ("", symbol(spelling)) else math.nan


def spell(value: float, spelling: str) -> str:
    prefix, group, mark, zeros, suffix, *negative = parts(spelling)
    digits = repr(abs(value))
    whole, _, fraction = (np.format_float_positional(abs(value)) if "e" in digits else digits).partition(".")
    fraction = fraction.rstrip("0").ljust(len(zeros), "0")
    whole = f"{int(whole):,}".replace(",", group) if group else whole
    before, after = negative if value < 0 else (prefix, suffix)
    return f"{before}{whole}{mark if fraction else ''}{fraction}{after}"


def spelt(values: Floats, spelling: str, otherwise: Callable[[float], str]) -> list[str]:
    """Many at once. Those that are negative, tiny or huge are left to `otherwise`."""
    prefix, group, mark, zeros, suffix, *_ = parts(spelling)
    padded, shortest = f"{',' * bool(group)}.{len(zeros)}f", "," * bool(group)
    usual = (values >= 1e-4) & (values < 10.0 ** (14 - len(zeros)))
    short = np.round(values[usual], len(zeros)) == values[usual]
    digits = "\n".join(map(format, values[usual].tolist(), np.where(short, padded, shortest).tolist()))
    texts = np.empty(len(values), object)
    digits = digits.replace(",", "\0").replace(".", mark).replace("\0", group)
    texts[usual] = (prefix + digits.replace("\n", f"{suffix}\n{prefix}") + suffix).split("\n")[: len(short)]
    texts[~usual] = list(map(otherwise, values[~usual].tolist()))
    return texts.tolist()


def are_versions(texts: Sequence[str]) -> bool:
    """Whether a final zero seems to count, as in 3.9 and 3.10."""
    fractions = [match[1] for text in texts if (match := re.fullmatch(r"\d+\.(\d+)", text))]
    return len(set(map(len, fractions))) > 1 and any(re.fullmatch(r"[1-9]\d*0", part) for part in fractions)


def spelling_of(texts: Sequence[str], mark: str) -> str:
    """The format that these amounts follow. It is empty for plain numbers."""
    if mark == "." and re.fullmatch(r"(-?[0-9]+(\.[0-9]+)?\n)+", "\n".join([*texts, ""])):
        zeros = min(len(text.partition(".")[2]) for text in texts)
        return f"0.{'0' * zeros}" if zeros else ""
    matches = [match for text in texts if (match := _GRAMMAR[mark].fullmatch(text))]
    dresses = Counter((match["prefix"] or "", match["suffix"] or "") for match in matches)
    prefix, suffix = max(sorted(dresses), key=lambda dress: (any(dress), dresses[dress]), default=("", ""))
    group = max((match["group"] or "" for match in matches), default="")
    zeros = min((0 if match["power"] else len(match["fraction"] or "") for match in matches), default=0)
    spelling = f"{prefix}{f'#{group}##' if group else ''}0{mark}{'0' * zeros}{suffix}"
    negative = max((f"{m['before']}#{m['after']}" for m in matches if _negative(m)), key=len, default="")
    if negative not in ("", "-#", f"-{prefix}#{suffix}"):
        spelling += f";{negative}"
    return "" if spelling == "0." else spelling
