"""Proposers of ranges, order, sums, products, dates and times. Each is a heuristic.

The table below names each one's module. They share a `sample` of the rows, its `cases`, the test that a bound
is a rule's (`edges`), `regression`, and the `writing` of numbers.
"""

from satisfit import Part, hookimpl

_PROPOSERS = {
    "range": ("ranges:propose_ranges", "the least and the most that a numeric column can hold"),
    "limit": ("ranges:propose_limits", "bounds that only a slip, such as a lost sign, passes"),
    "step": ("steps:propose", "a column is a multiple of a number, or of another column"),
    "formula": ("formulas:propose", "a column is a sum of others or of their products, up to rounding"),
    "price": ("prices:propose", "an amount is a quantity times a unit price that a catalogue gives"),
    "order": ("orders:propose", "one column is at most another, or a sum, gap, product or ratio is bounded"),
    "edge": ("halfspaces:propose", "a weighted sum of numbers is bounded"),
    "case": ("implications:propose", "a blank, a zero or a bound that depends on a category"),
    "corner": ("corners:propose", "a bound on one number that holds where another is past a bound"),
    "threshold": ("thresholds:propose", "a category, a blank or a zero occurs exactly within bounds"),
    "calendar": ("calendar:propose", "a column follows from a part of a date, or dates keep to some days"),
    "clock": ("clocks:propose", "a number is a time as HHMM, or one time is another plus a duration"),
}


@hookimpl
def satisfit_proposers() -> list[Part]:
    return [
        Part(name, f"{__name__}.{target}", concept="*", summary=summary)
        for name, (target, summary) in _PROPOSERS.items()
    ]
