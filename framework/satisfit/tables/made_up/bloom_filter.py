"""Keeping made-up cells from being real ones, without storing those.

It is a Bloom filter with one hash and one bit for each real cell, so about 63% of all texts are in it. It can
show that a text was not among the rows, as any such promise must, but never that one was.
"""

import base64
import zlib
from collections.abc import Sequence

import numpy as np

from satisfit.base.arrays import Bools, Ints


def _hashes(texts: Sequence[str], bits: int) -> Ints:
    encoded = (text.casefold().encode(errors="replace") for text in texts)
    sums = np.fromiter(map(zlib.crc32, encoded), np.uint64, len(texts))
    # A CRC is linear, so keys in a row would fill the filter evenly and leave no bit clear.
    return ((sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) % np.uint64(bits)).astype(np.int64)


def filter_of(texts: Sequence[str]) -> str:
    bits = np.zeros(8 * (len(texts) // 8 + 1), bool)
    bits[_hashes(texts, len(bits))] = True
    return base64.b16encode(np.packbits(bits).tobytes()).decode()


def may_be_real(texts: Sequence[str], taken: str) -> Bools:
    if not taken:
        return np.zeros(len(texts), bool)
    bits = np.unpackbits(np.frombuffer(base64.b16decode(taken), np.uint8))
    return bits[_hashes(texts, len(bits))].astype(bool)
