"""Constraints in conjunctive normal form: learned from valid rows, counted and sampled exactly."""

from satisfit import ConceptClass, Format, Part, hookimpl

_SPACES = ("categorical", "weighted")


@hookimpl
def satisfit_densifiers() -> list[Part]:
    target = f"{__name__}.densifier:clause_search"
    summary = "adds the clauses that draws break and the rows do not"
    return [Part("clause-search", target, concept="cnf", spaces=("categorical",), summary=summary)]


@hookimpl
def satisfit_counters() -> list[Part]:
    summary = "exact count on a decision diagram; past its size, by Ganak"
    return [Part("cnf-bdd", f"{__name__}.counting:count", concept="cnf", spaces=_SPACES, summary=summary)]


@hookimpl
def satisfit_generators() -> list[Part]:
    summary = "exactly uniform, from a decision diagram of all the clauses or of most"
    return [Part("cnf-bdd", f"{__name__}.counting:sampler", concept="cnf", spaces=_SPACES, summary=summary)]


@hookimpl
def satisfit_proposers() -> list[Part]:
    summary = "implications, exclusions, wider clauses, and exactly-one or at-most-one groups"
    return [Part("clauses", f"{__name__}.proposer:propose_clauses", concept="*", summary=summary)]


@hookimpl
def satisfit_concept_classes() -> list[ConceptClass]:
    return [
        ConceptClass(
            "cnf",
            codec=f"{__name__}.formula:CNF",
            random_target=f"{__name__}.targets:random_cnf",
            densifier="clause-search",
            generator="cnf-bdd",
            counter="cnf-bdd",
            summary="constraints: implications, exclusions, exactly-one groups and wider clauses",
        )
    ]


@hookimpl
def satisfit_formats() -> list[Format]:
    return [
        Format(
            "dimacs-cnf",
            suffixes=(".cnf", ".dimacs"),
            reader=f"{__name__}.dimacs:read",
            writer=f"{__name__}.dimacs:write",
            comment="c",
            summary="DIMACS CNF, with names in comments",
        )
    ]
