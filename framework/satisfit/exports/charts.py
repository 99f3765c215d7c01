"""The charts of the HTML page. Bins come from the draws, so no chart holds a number of one of the rows."""

from collections.abc import Mapping
from html import escape

import numpy as np

from satisfit.base.arrays import Floats
from satisfit.base.text import printable
from satisfit.data.schema import Column
from satisfit.data.table import Table
from satisfit.exports.axes import Scale, label_span
from satisfit.exports.bins import Labels, Quantiles, is_scale, label
from satisfit.exports.markup import bar, folded, tag

Axis = Labels | Scale
Sides = Mapping[str, Table]
"""The `draws`, perhaps after the `data`."""

_LETTER, _LINE = 6.6, 12
"""The room for a character and for a line of a chart's text, in its own units."""
_OPEN_LABELS, _MOST_LABELS = 20, 300
_WIDTH, _HEIGHT, _MARGIN, _PANEL = 300, 80, 104, 122


def column_chart(column: Column, sides: Sides) -> str:
    title = printable(column.name)
    if not is_scale(column, _OPEN_LABELS):
        return _figure(title, _label_bars(Labels.of(column, sides["draws"], _MOST_LABELS), sides))
    axis = Scale.of(column, sides["draws"])
    title, shares = title + axis.remarks(next(iter(sides.values()))), _shares(axis, sides)
    width, top = _WIDTH / len(axis), max(map(np.max, shares.values())) or 1
    shapes = "".join(
        f'<path class="{side}" d="M0 {_HEIGHT}'
        + "".join(f"V{_HEIGHT - (_HEIGHT - 2) * share / top:.1f}h{width:.2f}" for share in own)
        + f'V{_HEIGHT}"/>'
        for side, own in shares.items()
    )
    return _figure(title, _svg(title, _WIDTH, _HEIGHT + 20, shapes + _below(axis, 0, _WIDTH, _HEIGHT)))


def _shares(axis: Axis, sides: Sides) -> dict[str, Floats]:
    return {side: axis.shares(table)[:-1] for side, table in sides.items()}


def _label_bars(axis: Labels, sides: Sides) -> str:
    """Of many, the commonest are shown and the others folded away."""
    shares = _shares(axis, sides)
    if len(axis) <= _OPEN_LABELS:
        return _bars(axis.names, shares)
    names, order = axis.names, np.argsort(-shares["draws"][: len(axis.codes)], kind="stable")
    order, top = np.append(order, np.arange(len(order), len(axis))), shares["draws"][order[0]] * 1.2
    first, rest = (
        _bars([names[place] for place in part], {side: own[part] for side, own in shares.items()}, top)
        for part in np.split(order, [_OPEN_LABELS // 2])
    )
    return first + folded(f"{len(axis.column.levels) - _OPEN_LABELS // 2:,} more", rest)


def _bars(names: list[str], shares: Mapping[str, Floats], top: float = 0) -> str:
    """A line for each name, with a bar and a figure for each side."""
    top = top or max(own.max(initial=0) for own in shares.values()) or 1
    lines = (
        f"<tr>{tag('td', label(name, 80))}"
        f"<td>{''.join(bar(min(1, own[place] / top), side) for side, own in shares.items())}</td>"
        f"{''.join(tag('td', f'{own[place]:.1%}', f'of-{side}') for side, own in shares.items())}</tr>"
        for place, name in enumerate(names)
    )
    return f'<table class="bars">{"".join(lines)}</table>'


def pair_chart(across: Column, up: Column, sides: Sides) -> str:
    """A map for each side, darker where it has more rows."""
    draws, maps = sides["draws"], {}
    x, y = (Scale.of(own, draws, 20) if is_scale(own) else Labels.of(own, draws) for own in (across, up))
    for side, table in sides.items():
        known = (x(table) < len(x)) & (y(table) < len(y))
        cells = np.bincount((y(table) * len(x) + x(table))[known], table.weights[known], len(x) * len(y))
        maps[side] = (cells / table.total).reshape(len(y), len(x))[:: -1 if isinstance(y, Scale) else 1]
    top, parts = max(own.max() for own in maps.values()) or 1, [_beside(y)]
    width, height = _PANEL / len(x), _PANEL / len(y)
    for place, (side, shares) in enumerate(maps.items()):
        left = _MARGIN + place * (_PANEL + 12)
        parts.append(f'<g class="{side}" transform="translate({left})">')
        parts += [
            f'<rect x="{at * width:.1f}" y="{row * height:.1f}" width="{width:.1f}" height="{height:.1f}"'
            f' opacity="{(shares[row, at] / top) ** 0.4:.2f}"/>'
            for row, at in np.argwhere(shares).tolist()
        ]
        parts += [f'</g><path class="axis" d="M{left} 0v{_PANEL}"/>', _below(x, left, _PANEL, _PANEL)]
    turned = x.names if isinstance(x, Labels) and _is_crowded(x) else []
    foot = max((10 + _LETTER * len(label(name, 15)) for name in turned), default=20)
    title = f"{printable(up.name)} (up) and {printable(across.name)} (across)"
    return _figure(title, _svg(title, _MARGIN + 2 * _PANEL + 12, _PANEL + foot, "".join(parts)))


def _is_crowded(axis: Labels) -> bool:
    return len(axis) * (1 + max(len(printable(name)) for name in axis.names)) * _LETTER > _PANEL


def _below(axis: Axis, left: float, width: float, top: float) -> str:
    parts = [f'<path class="axis" d="M{left} {top}h{width}"/>']
    if isinstance(axis, Labels):
        for place, name in enumerate(axis.names):
            middle = left + width * (place + 0.5) / len(axis)
            flat = _centred(printable(name), middle, top)
            turned = _name(name, f'transform="translate({middle + 4:.1f} {top + 4}) rotate(-90)"')
            parts.append(turned if _is_crowded(axis) else flat)
        return "".join(parts)
    for share, text in axis.ticks(width / _LETTER):
        middle = left + sum(label_span(share * width, len(text) * _LETTER, width)) / 2
        parts.append(f'<path class="axis" d="M{left + share * width:.1f} {top}v4"/>')
        parts.append(_centred(text, middle, top))
    return "".join(parts)


def _centred(text: str, middle: float, top: float) -> str:
    return f'<text x="{middle:.1f}" y="{top + 15}" text-anchor="middle">{escape(text)}</text>'


def _beside(axis: Axis) -> str:
    if isinstance(axis, Labels):
        marks = [((place + 0.5) / len(axis), name) for place, name in enumerate(axis.names)]
    else:
        marks = [(1 - share, text) for share, text in axis.ticks(_PANEL / _LINE, flat=False)]
    return "".join(
        f'<path class="axis" d="M{_MARGIN} {share * _PANEL:.1f}h-3"/>'
        + _name(text, f'x="{_MARGIN - 5}" y="{label_span(share * _PANEL, _LINE, _PANEL)[1] - 2:.1f}"')
        for share, text in marks
    )


def _name(text: str, place: str) -> str:
    """A name that is cut short shows whole under the pointer."""
    whole = tag("title", printable(text)) * (len(text) > 15)
    return f'<text {place} text-anchor="end">{escape(label(text, 15))}{whole}</text>'


def frequency_charts(columns: list[Column], sides: Sides) -> str:
    """The values whose frequencies differ most, and a dot for each pair of the first sixty."""
    rows, draws = sides["data"], sides["draws"]
    cases = []
    for column in columns:
        bins = Quantiles.of(column, draws) if column.numeric else Labels.of(column, draws, len(column.levels))
        for place, shares in enumerate(zip(bins.shares(rows), bins.shares(draws), strict=True)):
            if 0 < sum(shares) < 2 - 1e-9 and (place or len(bins) + column.numeric > 2):
                cases.append((bins, place, *shares))
    cases.sort(key=lambda case: -abs(case[2] - case[3]))
    shown = {side: np.array([case[2 + at] for case in cases[:16]]) for at, side in enumerate(sides)}

    def together(table: Table) -> Floats:
        held = np.array([bins(table) == place for bins, place, *_ in cases[:60]], float)
        held = held.reshape(-1, len(table))
        return ((held * table.weights) @ held.T / table.total)[np.triu_indices(len(held), 1)]

    values = _bars([bins.phrase(place) for bins, place, *_ in cases[:16]], shown)
    title = "Each dot is a pair of values. On the diagonal, both sides have it equally often"
    pairs = _scatter(together(rows), together(draws))
    return _figure("The values that differ most", values) + _figure(title, pairs)


def _scatter(across: Floats, up: Floats) -> str:
    top = max(0.01, float(np.max([across, up], initial=0)))
    spots = dict.fromkeys(zip(np.rint(50 + 270 * across / top), np.rint(280 - 270 * up / top), strict=True))
    dots = "".join(f'<circle cx="{x:g}" cy="{y:g}" r="2"/>' for x, y in spots)
    parts = f"""<path class="axis" d="M50 10V280H320M50 280L320 10"/>{dots}<g text-anchor="middle">
<text x="50" y="296">0</text><text x="320" y="296">{top:.0%}</text><text x="28" y="16">{top:.0%}</text>
<text x="185" y="310">share of the data</text>
<text transform="translate(30 145) rotate(-90)">share of the draws</text></g>"""
    return _svg("Frequencies of pairs in the data and in draws", 340, 320, parts)


def _svg(title: str, width: float, height: float, html: str) -> str:
    return f'<svg viewBox="0 0 {width} {height:.0f}" role="img" aria-label="{escape(title)}">{html}</svg>'


def _figure(title: str, html: str) -> str:
    return f"<figure>{tag('figcaption', title)}{html}</figure>"
