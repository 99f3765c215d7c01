"""The output of the SPUR sampler: `3,10*0` is three samples, each with a fair coin in the place of `*`."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from satisfit.base.arrays import cube, transposed
from satisfit.base.errors import TooHardError
from satisfit.tables.limits import MAX_FREE_ROWS, check_size
from satisfit.tables.sheet import Sheet, bit_columns
from satisfit.tables.sources.samplers.bit_strings import bit_block
from satisfit.tables.sources.text import Text

START, END = "#START_SAMPLES", "#END_SAMPLES"
FREE = 2
LISTED_ROWS = 100
"""Where free bits stand for so few rows in all, each is listed, for a draw might miss some."""


def holds_spur(text: Text) -> bool:
    return re.search(rb'(?m)^[ "]*' + START.encode(), text.data[text.start : 1 << 16]) is not None


def read_spur(text: Text) -> Sheet:
    """Free bits are left empty."""
    copies: list[int] = []

    def samples() -> Iterator[tuple[int, str]]:
        opened = 0
        for number, line in text.filled_lines():
            if line.lstrip('"').startswith((START, END)):
                opened = number if START in line else 0
            elif opened:
                if not (sample := re.fullmatch(r'"?([1-9][0-9]{0,14})[\s",;]+([^\s",;]+)[\s",;]*', line)):
                    raise text.error(number, "not a SPUR sample. Write a count and the bits, as in 3,10*0.")
                copies.append(int(sample[1]))
                yield number, sample[2]
        if opened:
            raise text.error(opened, f"no {END} follows, so the file is cut short. Run the sampler again.")

    sheet = Sheet.of(text.source, None, *bit_block(text, samples(), "01*"), free=True)
    return replace(sheet, weights=np.array(copies, np.float64))


def fill_free_bits(sheet: Sheet) -> Sheet:
    """Toss the coins, with a fixed seed, once for each copy of a row.

    The rows then are independent uniform samples, as the tests of a model assume. Listing every way to fill
    them would pass one sample off as many.
    """
    if not sheet.free or not any(cells.empty.any() for cells in sheet.columns):
        return sheet
    codes = [np.array([int(text or FREE) for text in c.texts], np.uint8)[c.index] for c in sheet.columns]
    bits = transposed(np.array(codes))
    free = np.count_nonzero(bits == FREE, axis=1)
    ways = 2 ** np.minimum(free, 20)
    listed = ways.sum() <= LISTED_ROWS
    if not listed and sheet.weights[free > 0].sum() > MAX_FREE_ROWS:
        raise TooHardError(
            f"{sheet.source}: over the limit of {MAX_FREE_ROWS:,} samples with free bits. Use fewer."
        )
    repeats = ways if listed else np.where(free > 0, sheet.weights, 1).astype(np.int64)
    check_size(sheet.source, int(repeats.sum()), bits.shape[1])
    bits, weights = np.repeat(bits, repeats, axis=0), np.repeat(sheet.weights / repeats, repeats)
    if listed:
        bits[bits == FREE] = np.concatenate([cube(count).ravel() for count in free.tolist()])
    else:
        bits[bits == FREE] = np.random.default_rng(0).integers(0, 2, int(free @ repeats), np.uint8)
    weights /= min(1.0, weights.mean())
    return replace(sheet, columns=bit_columns(bits), lines=np.repeat(sheet.lines, repeats), weights=weights)
