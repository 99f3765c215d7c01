"""Proposers of counts, equal sums, all-different sets and tables. Each is a heuristic."""

from satisfit import Part, hookimpl

_PROPOSERS = {
    "dependency": ("dependencies", "one or two columns determine a label or a number, by a table"),
    "difference": ("differences", "two columns differ, or several are all different"),
    "pairs": ("pairs", "the values of one column that rule out values of another, as sets or a table"),
    "quota": ("quotas", "at most, or at least, k of a set of columns or values"),
    "sum": ("sums", "exactly k of a set, and other sums that are constant or equal"),
}


@hookimpl
def satisfit_proposers() -> list[Part]:
    return [
        Part(name, f"{__name__}.{module}:propose", concept="*", summary=summary)
        for name, (module, summary) in _PROPOSERS.items()
    ]
