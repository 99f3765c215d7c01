"""Proposers of rules on keys and text. Each is a heuristic."""

from satisfit import Part, hookimpl

_PROPOSERS = {
    "check": ("cells:propose_checks", "the cells of a recognised kind pass its check, such as luhn(card)"),
    "filled": ("cells:propose_filled", "a key or a text is never blank"),
    "unique": ("uniqueness:propose", "a key, or two or three columns together, never repeat"),
}


@hookimpl
def satisfit_proposers() -> list[Part]:
    return [
        Part(name, f"{__name__}.{target}", concept="*", summary=summary)
        for name, (target, summary) in _PROPOSERS.items()
    ]
