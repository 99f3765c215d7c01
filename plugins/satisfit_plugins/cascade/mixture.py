"""What a network's outputs mean: a mixture over the interval on which a column's values lie.

Its parts are of three kinds. A *bin* is a fixed piece of the interval, flat inside. A *copy* is the value of
an earlier column. A *bell* is a logistic curve, in normal scores, that the network moves and stretches from
where a forecast puts it: a mixture density network (Bishop, 1994), discretised as in PixelCNN++ (Salimans
and others, 2017). The outputs are the log odds of every part, then each bell's shift, then its log width.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from satisfit import Floats, Ints
from satisfit_plugins.cascade.network import Array

Uniforms = Callable[[int], Floats]
"""Gives a number from 0 to 1 for each of so many rows."""
_FAR = 1e4
"""The normal score of the interval's ends."""
_STRETCH = 5.0
"""A bell's width stays within e to this power of the forecast's usual error."""
_MOST_ODDS = 40.0
"""In nats. Below this, single precision neither overflows nor rounds a part's chance to 0."""


def normal_scores(places: Floats) -> Floats:
    """Within the range that a million rows would span."""
    return _probit(places.clip(1e-6, 1 - 1e-6))


def _probit(places: Floats) -> Floats:
    """A command that only checks rows needs no scipy, so it loads here."""
    from scipy.special import ndtri

    return np.asarray(ndtri(places))


@dataclass(frozen=True)
class Targets:
    """Known values, in the terms of each part. A *ratio* is a chance, over the value's chance by itself."""

    bins: Ints
    bin_ratios: Array
    copy_ratios: Array
    """A line for each copy."""
    low: Array
    high: Array
    """A line for each bell: the ends of the value's share, in the forecast's usual errors from it."""
    width: Array
    """`high - low`, without the rounding."""
    rarity: Array
    """One over the value's share."""

    def __getitem__(self, rows: slice | Array) -> "Targets":
        return Targets(*(np.ascontiguousarray(getattr(self, each.name)[..., rows]) for each in fields(self)))


@dataclass(frozen=True)
class Mixture:
    edges: Floats
    """Of the bins, from 0 to 1."""
    copies: int
    errors: Floats
    """For each bell, the usual error of its forecast, in normal scores."""

    @property
    def bins(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def _widths(self) -> Floats:
        return np.diff(self.edges)

    @property
    def parts(self) -> int:
        return self.bins + self.copies + len(self.errors)

    @property
    def outputs(self) -> int:
        return self.parts + 2 * len(self.errors)

    def targets(self, start: Floats, share: Floats, copied: Array, centres: Floats, dtype: type) -> Targets:
        """For values with these spans, that equal the copies where `copied`, and bells at `centres`."""
        bins = np.searchsorted(self.edges[1:-1], start + share / 2, side="right")
        low = high = width = centres
        if len(self.errors):
            low = np.where(start > 0, _probit(start.clip(1e-300, 1 - 1e-16)), -_FAR)
            high = np.where(start + share < 1 - 1e-15, _probit((start + share).clip(0, 1)), _FAR)
            thin = (share < 1e-9) & (np.maximum(-low, high) < _FAR)
            width = np.where(thin, share * np.sqrt(2 * np.pi) * np.exp(low.clip(-9, 9) ** 2 / 2), high - low)
            low, high, width = (
                each / self.errors[:, None] for each in (low - centres, high - centres, width)
            )
        parts = 1 / self._widths[bins], copied / share, low, high, width, 1 / share
        return Targets(bins, *(part.astype(dtype) for part in parts))

    def chances(self, outputs: Array, out: Array | None = None) -> Array:
        """Of each part. With outputs of 0, the bins alone would give the column's own distribution."""
        odds = np.subtract(outputs[: self.parts], outputs[: self.parts].max(axis=0), out=out)
        np.exp(np.maximum(odds, -_MOST_ODDS, out=odds), out=odds)
        odds[: self.bins] *= self._widths.astype(odds.dtype)[:, None]
        odds *= 1 / odds.sum(axis=0)
        return odds

    def _bells(self, outputs: Array) -> tuple[Array, Array]:
        """Their shifts, and one over their widths."""
        shifts, widths = (
            outputs[self.parts : self.parts + len(self.errors)],
            outputs[self.parts + len(self.errors) :],
        )
        return shifts, np.exp(-np.minimum(np.maximum(widths, -_STRETCH), _STRETCH))

    def ratios(self, outputs: Array, targets: Targets, *, differentiate: bool = False) -> Array:
        """Each value's ratio. It overwrites the `outputs`: if asked, with the slopes of its negative log."""
        chances, rows, bins = (
            self.chances(outputs, outputs[: self.parts]),
            np.arange(outputs.shape[1]),
            self.bins,
        )
        own = chances[targets.bins, rows] * targets.bin_ratios
        others = chances[bins:].copy()
        others[: self.copies] *= targets.copy_ratios
        if bells := len(self.errors):
            shifts, sharpness = self._bells(outputs)
            low, high = (targets.low - shifts) * sharpness, (targets.high - shifts) * sharpness
            width = targets.width * sharpness
            # The difference of the logistic function at the two ends, in a form that does not cancel.
            between = -np.expm1(-width)
            past_low, short_of_high = _logistic(-low), _logistic(high)
            others[self.copies :] *= past_low * short_of_high * (between * targets.rarity)
        ratios = own + others.sum(axis=0)
        if differentiate:
            others /= ratios
            outputs[targets.bins, rows] -= own / ratios
            outputs[bins : self.parts] -= others
            if bells:
                blame, under, over = others[self.copies :], 1 - past_low, 1 - short_of_high
                outputs[self.parts : -bells] = blame * (over - under) * sharpness
                outputs[-bells:] = blame * (high * over - low * under + width * (1 - between) / between)
        return ratios

    def draw(self, outputs: Array, centres: Floats, uniforms: Uniforms) -> tuple[Floats, Ints]:
        """A place in the interval for each row; and the copy that it is to take instead, or -1."""
        from scipy.special import ndtr

        running, bins = self.chances(outputs), self.bins
        for part in range(1, len(running)):
            running[part] += running[part - 1]
        chance = uniforms(running.shape[1]).astype(running.dtype) * running[-1]
        parts, within = np.count_nonzero(running[:-1] < chance, axis=0), uniforms(len(chance))
        flat = np.minimum(parts, bins - 1)
        places = self.edges[flat] + within * self._widths[flat]
        if len(rows := np.flatnonzero(parts >= bins + self.copies)):
            bells, (shifts, sharpness) = parts[rows] - bins - self.copies, self._bells(outputs)
            noise = np.log((within[rows] + 1e-17) / (1 - within[rows])) / sharpness[bells, rows]
            places[rows] = ndtr(centres[bells, rows] + self.errors[bells] * (shifts[bells, rows] + noise))
        return places, np.where((parts >= bins) & (parts < bins + self.copies), parts - bins, -1)


def _logistic(logits: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(-logits, _MOST_ODDS)))
