"""The hooks. Each takes no arguments, is called once as its plugin loads, and only announces things."""

import pluggy

from satisfit.plugin.announcements import (
    ColumnKind,
    Command,
    ConceptClass,
    DirectClass,
    Format,
    Function,
    Part,
)

hookspec = pluggy.HookspecMarker("satisfit")
hookimpl = pluggy.HookimplMarker("satisfit")


@hookspec
def satisfit_densifiers() -> list[Part]:
    """Announce `Densifier`s (Definition 3.1)."""
    return []


@hookspec
def satisfit_generators() -> list[Part]:
    """Announce uniform `Generator`s (Definition A.2)."""
    return []


@hookspec
def satisfit_counters() -> list[Part]:
    """Announce `Counter`s (Definition A.1)."""
    return []


@hookspec
def satisfit_sq_learners() -> list[Part]:
    """Announce `SQLearner`s (Definition A.3)."""
    return []


@hookspec
def satisfit_proposers() -> list[Part]:
    """Announce `Proposer`s, each of a kind of constraint. Their `concept` is `"*"`."""
    return []


@hookspec
def satisfit_concept_classes() -> list[ConceptClass]:
    """Announce classes of rules. Those with a densifier take part in `--class auto`."""
    return []


@hookspec
def satisfit_direct_learners() -> list[DirectClass]:
    """Announce classes of distributions. `--class auto` tries them when no rule fits."""
    return []


@hookspec
def satisfit_column_kinds() -> list[ColumnKind]:
    """Announce kinds of column: how to recognise, check and draw them, and whether they are personal."""
    return []


@hookspec
def satisfit_functions() -> list[Function]:
    """Announce functions for the rule language."""
    return []


@hookspec
def satisfit_formats() -> list[Format]:
    """Announce formula formats, for a SOURCE and for `export`."""
    return []


@hookspec
def satisfit_commands() -> list[Command]:
    """Announce subcommands."""
    return []
