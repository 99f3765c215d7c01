"""Halfspaces, or linear threshold functions: knapsacks, budgets and weighted votes (Section 4)."""

from satisfit import Command, ConceptClass, Format, Part, hookimpl


def _part(name: str, target: str, summary: str, concept: str = "ltf") -> Part:
    return Part(name, f"{__name__}.{target}", concept=concept, spaces=("categorical",), summary=summary)


@hookimpl
def satisfit_concept_classes() -> list[ConceptClass]:
    return [
        ConceptClass(
            "ltf",
            codec=f"{__name__}.halfspace:Halfspace",
            random_target=f"{__name__}.targets:random_halfspace",
            densifier="smallest-halfspace",
            generator="dyer",
            counter="ltf-dp",
            sq_learner="soft-edge",
            summary="one linear inequality, such as a knapsack or a weighted vote",
        ),
        ConceptClass(
            "ltf-band",
            codec=f"{__name__}.band:Band",
            random_target=f"{__name__}.targets:random_band",
            generator="band-rejection",
            counter="band-difference",
            summary="a linear sum between two bounds, as in an OPB equality; learned under 'ltf'",
        ),
        ConceptClass(
            "ltf-list",
            codec=f"{__name__}.proved.decisions:DecisionList",
            random_target=f"{__name__}.targets:random_list",
            summary="a decision list of thresholds, as 'sq-halfspace' learns it under 'ltf'",
        ),
    ]


@hookimpl
def satisfit_counters() -> list[Part]:
    return [
        _part("ltf-dp", "parts:count", "exact for modest weights, else as 'dyer'"),
        _part("dyer", "parts:dyer_count", "Dyer's rounding, with a sampled correction (Theorem C.2)"),
        _part("band-difference", "band:band_count", "exact, from two halfspaces", "ltf-band"),
    ]


@hookimpl
def satisfit_generators() -> list[Part]:
    return [
        _part("dyer", "parts:dyer_generator", "exactly uniform for any weights (Theorem C.1)"),
        _part("band-rejection", "band:band_generator", "exactly uniform, from one side", "ltf-band"),
    ]


@hookimpl
def satisfit_densifiers() -> list[Part]:
    return [
        _part(
            "smallest-halfspace", "learning.densifier:smallest_halfspace", "a rough fit, widened; a heuristic"
        ),
        _part("online", "proved.ellipsoid:online", "the paper's, on an ellipsoid learner (Appendix C.2)"),
    ]


@hookimpl
def satisfit_sq_learners() -> list[Part]:
    return [
        _part(
            "soft-edge", "learning.learner:soft_edge", "smoothed likelihood, then small integers; a heuristic"
        ),
        _part("sq-halfspace", "proved.learner:sq_halfspace", "for any distribution and margin (Theorem C.3)"),
    ]


@hookimpl
def satisfit_formats() -> list[Format]:
    return [
        Format(
            "opb",
            suffixes=(".opb",),
            reader=f"{__name__}.opb:read_opb",
            writer=f"{__name__}.opb:write_opb",
            comment="*",
            summary="pseudo-Boolean constraints",
        )
    ]


@hookimpl
def satisfit_commands() -> list[Command]:
    summary = "Learn the Electoral College from winning coalitions."
    return [Command("demo", f"{__name__}.demo:demo", summary=summary)]
