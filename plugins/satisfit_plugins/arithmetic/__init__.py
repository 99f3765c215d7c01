"""Proposers of ranges, order, sums, products, dates and times. Each is a heuristic."""

from satisfit import Part, hookimpl

_PROPOSERS = {
    "range": ("ranges", "the least and the most that a numeric column can hold"),
    "limit": ("limits", "bounds so far out that only a slip, such as a lost sign, passes them"),
    "step": ("steps", "a column is a multiple of a number, or of another column"),
    "formula": ("formulas", "a column is a sum of others or of their products, up to rounding"),
    "price": ("prices", "an amount is a quantity times a unit price that a catalogue gives"),
    "order": ("orders", "one column is at most another, or a sum, difference, product or ratio is bounded"),
    "edge": ("halfspaces", "a weighted sum of numbers is bounded"),
    "case": ("implications", "a blank, a zero or a bound that depends on a category"),
    "corner": ("corners", "a bound on one number that holds where another is past a bound"),
    "threshold": ("thresholds", "a category, a blank or a zero occurs exactly within some bounds"),
    "calendar": ("calendar", "a column follows from a part of a date, or dates keep to some days"),
    "clock": ("clocks", "a number is a time as HHMM, or one time of day is another plus a duration"),
}


@hookimpl
def satisfit_proposers() -> list[Part]:
    return [
        Part(name, f"{__name__}.{module}:propose", concept="*", summary=summary)
        for name, (module, summary) in _PROPOSERS.items()
    ]
