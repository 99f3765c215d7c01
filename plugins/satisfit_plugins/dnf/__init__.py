"""DNF formulas (section 5 of "Learning from satisfying assignments"), with the DIMACS DNF and PLA formats."""

from satisfit import ConceptClass, Format, Part, hookimpl

_ANY_SPACE = ("categorical", "weighted")


def _part(name: str, target: str, summary: str, spaces: tuple[str, ...] = ("categorical",)) -> Part:
    return Part(name, f"{__name__}.{target}", concept="dnf", spaces=spaces, summary=summary)


@hookimpl
def satisfit_concept_classes() -> list[ConceptClass]:
    return [
        ConceptClass(
            "dnf",
            codec=f"{__name__}.formula:DNF",
            random_target=f"{__name__}.formula:random_dnf",
            densifier="term-growth",
            generator="karp-luby",
            counter="karp-luby",
            sq_learner="term-selection",
            summary="an OR of ANDs: a row is valid if it matches any of several patterns",
        )
    ]


@hookimpl
def satisfit_densifiers() -> list[Part]:
    default = "beam search for dense terms among the uncovered rows (heuristic)"
    paper = "the paper's intersections of 2 log n rows, for up to about s=4 terms (Theorem 5.3)"
    return [
        _part("term-growth", "learning.densifier:grow_terms", default),
        _part("term-intersection", "intersections:intersect_rows", paper, spaces=()),
    ]


@hookimpl
def satisfit_sq_learners() -> list[Part]:
    default = "greedily keeps the pool's terms that lower the error (heuristic)"
    paper = "the paper's noise-tolerant learner of an OR of few terms of the pool (Theorem 5.2)"
    return [
        _part("term-selection", "learning.selection:select_terms", default),
        _part("sparse-disjunction", "disjunctions:learn_disjunction", paper),
    ]


@hookimpl
def satisfit_counters() -> list[Part]:
    default = "exact where that is cheap, else Karp-Luby-Madras with adaptive stopping"
    exact = "an exact count by components and splitting, or a refusal"
    return [
        _part("karp-luby", "counting:karp_luby", default, _ANY_SPACE),
        _part("dnf-exact", "counting:count_exactly", exact, _ANY_SPACE),
    ]


@hookimpl
def satisfit_generators() -> list[Part]:
    summary = "exactly uniform: draws inside a term, keeps the row if no earlier term holds"
    return [_part("karp-luby", "sampling:karp_luby_generator", summary, _ANY_SPACE)]


@hookimpl
def satisfit_formats() -> list[Format]:
    return [
        Format(
            "dimacs-dnf",
            suffixes=(".dnf",),
            reader=f"{__name__}.dimacs:read_dnf",
            writer=f"{__name__}.dimacs:write_dnf",
            comment="c",
            summary="DIMACS DNF, with pepin's variable weights",
        ),
        Format(
            "pla",
            suffixes=(".pla",),
            reader=f"{__name__}.pla:read_pla",
            writer=f"{__name__}.pla:write_pla",
            comment="#",
            summary="espresso's PLA; one output's ON-set",
        ),
    ]
