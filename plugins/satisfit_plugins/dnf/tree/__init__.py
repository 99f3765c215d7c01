"""Decision trees (section 1.1 of "Learning from satisfying assignments"), with Graphviz export."""

from satisfit import ConceptClass, Format, Part, hookimpl


def _part(
    name: str, target: str, summary: str, spaces: tuple[str, ...] = ("categorical", "weighted")
) -> Part:
    return Part(name, f"{__name__}.{target}", concept="tree", spaces=spaces, summary=summary)


@hookimpl
def satisfit_concept_classes() -> list[ConceptClass]:
    tree = ConceptClass(
        "tree",
        codec=f"{__name__}.tree:Tree",
        random_target=f"{__name__}.targets:random_tree",
        densifier="tree-growth",
        generator="leaf-draw",
        counter="leaf-sum",
        summary="a decision tree: questions about one column at a time, ending in valid or invalid",
    )
    return [tree]


@hookimpl
def satisfit_densifiers() -> list[Part]:
    summary = "arranges learned terms into a tree, splits further and prunes; g is final (heuristic)"
    return [_part("tree-growth", "learning:grow_tree", summary, spaces=("categorical",))]


@hookimpl
def satisfit_counters() -> list[Part]:
    return [_part("leaf-sum", "leaves:leaf_sum", "exact: adds up the valid leaves")]


@hookimpl
def satisfit_generators() -> list[Part]:
    summary = "exactly uniform: picks a valid leaf by its share, then fills in the other columns"
    return [_part("leaf-draw", "leaves:leaf_draw", summary)]


@hookimpl
def satisfit_formats() -> list[Format]:
    writer, summary = f"{__name__}.graphviz:write", "the rule as a decision tree, for Graphviz to draw"
    return [Format("graphviz", suffixes=(".dot", ".gv"), writer=writer, comment="//", summary=summary)]
