"""`learn --report`: what `learn` prints, and charts of the rows beside the draws, as one HTML page."""

import re
from collections.abc import Iterable
from html import escape

from satisfit.base.files import StrPath, write_text
from satisfit.base.seeds import stream
from satisfit.base.text import printable
from satisfit.conditions import Constraint, to_text
from satisfit.data.schema import Schema
from satisfit.data.split import thinned
from satisfit.data.table import Table
from satisfit.distributions.fitted import Fitted
from satisfit.exports.bins import strongest_pairs
from satisfit.exports.charts import column_chart, frequency_charts, pair_chart
from satisfit.exports.listing import Section, listing, sections
from satisfit.exports.markup import document, facts, folded, grid, note, tag
from satisfit.exports.summary import leading_facts, learning_facts, model_facts, ranking_rows, verdict_facts
from satisfit.tables import describe_columns

_ROWS = 10_000
"""Of the draws and of the data. A bar is then right to about one percent."""
_CHARTS, _PAIRS, _OPEN_LINES = 40, 6, 40
"""So many take a few screens."""
_FRAGMENT = 20_000
"""The characters of a rule that a notebook shows, and saves."""


def write_page(model: Fitted, table: Table | None, path: StrPath) -> None:
    write_text(path, to_page(model, table))


def to_page(model: Fitted, table: Table | None) -> str:
    """With the model's own rows as `table`, the page sets them beside its draws."""
    parts, schema, report = [tag("h1", "satisfit report")], model.schema, model.report
    if model.verdict:
        differences = [own for own in report["differences"] if not _discloses(own["subject"], schema)]
        remarks = [fact for fact in model_facts(model) if not _discloses(fact[1], schema)]
        verdict = verdict_facts({**report, "differences": differences})
        parts += [facts(leading_facts(model), "answers"), facts(verdict + remarks)]
    parts += [tag("h2", "The rules"), *(_section(section, schema) for section in sections(model))]
    parts += _charts(model, table) if schema.modelled else []
    if model.verdict:
        learning = [("Class", model.concept_class), *learning_facts(model)]
        parts += [tag("h2", "How it was learned"), facts(learning)]
        if reading := "".join(tag("li", line) for line in describe_columns(schema)):
            parts.append(folded("How the columns were read", f"<ul>{reading}</ul>"))
    if report.get("ranking"):
        header, *lines = ranking_rows(report)
        legend = (
            "On held-out rows. Gain is nats per row over plain uniform; length is the rule's own, in nats."
        )
        parts.append(folded("Classes tried", grid(header, lines, "ranking") + note(legend)))
    return document("satisfit report", parts)


def to_fragment(model: Fitted) -> str:
    """For a notebook: the answers, the verdict and the rule. It draws nothing, and brings no style sheet."""
    known = []
    if model.verdict:
        known = (
            leading_facts(model) + verdict_facts(model.report) + model_facts(model) + learning_facts(model)
        )
    cell = 'style="text-align:left;vertical-align:top"'
    lines = "".join(
        f"<tr><th {cell}>{escape(key)}</th><td {cell}>{escape(text)}</td></tr>" for key, text in known
    )
    rule, rest = (text := listing(model))[:_FRAGMENT], text[_FRAGMENT:] and "\n... model.describe() has all"
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>satisfit model</b>'
        f" of class {escape(model.concept_class)}, on {len(model.schema.columns):,} columns"
        f"<table>{lines}</table>"
        f'<pre style="max-height:24em;overflow:auto">{escape(rule + rest)}</pre></div>'
    )


def _discloses(line: str, schema: Schema) -> bool:
    """Whether it has a number beside a private column. A page is passed around, so even a bound goes."""
    private = (column.name for column in schema.modelled if column.private)
    named = any(re.search(rf"(?<!\w){re.escape(printable(name))}(?!\w)", line) for name in private)
    return named and any(map(str.isdigit, line))


def _section(section: Section, schema: Schema) -> str:
    items = [
        tag("li", entry, "verbatim") if isinstance(entry, str) else _rule(entry, schema, not section.minor)
        for entry in section.entries
        if not _discloses(entry if isinstance(entry, str) else entry.text(schema), schema)
    ]
    html = f'<ul class="rules">{"".join(items[:_OPEN_LINES])}</ul>'
    if rest := items[_OPEN_LINES:]:
        html += folded(f"{len(rest):,} more", f'<ul class="rules">{"".join(rest)}</ul>')
    if hidden := len(section.entries) - len(items):
        html += note(f"Left out: {hidden:,} on private columns. `satisfit show MODEL` prints them.")
    if section.minor:
        return folded(section.title, html)
    return tag("h3", section.title) * bool(section.title) + html


def _rule(constraint: Constraint, schema: Schema, evidence: bool) -> str:
    brief, whole = constraint.text(schema), to_text(constraint.condition, schema)
    html = tag("code", brief) + f" {tag('small', constraint.support())}" * evidence
    return f"<li>{html}{folded('In full', tag('code', whole)) * (whole != brief)}</li>"


def _charts(model: Fitted, table: Table | None) -> list[str]:
    rng = stream(model.report.get("seed", 0), "page")
    sides = {"draws": model.distribution.sampler()(_ROWS, rng)}
    if table is not None and len(rows := table[table.complete()]):
        sides = {"data": thinned(rows[rng.permutation(len(rows))], _ROWS)} | sides
    public = [column for column in model.schema.modelled if not column.private]
    shown = sorted(public, key=lambda column: column.kind == "boolean")[:_CHARTS]
    legend = " ".join(f'<i class="{side}"></i> {side}' for side in sides)
    parts = [tag("h2", "Your rows beside its draws" if "data" in sides else "Its draws"), f"<p>{legend}</p>"]
    if private := [printable(column.name) for column in model.schema.columns if column.private]:
        parts.append(note(f"Not shown, as they are private: {', '.join(private)}."))

    typed = any(column.kind != "boolean" for column in public)
    if shown and (typed or "data" not in sides):
        some = f"The first {len(shown)} columns" if len(shown) < len(public) else "Each column"
        parts += [tag("h3", some), _gallery((column_chart(column, sides) for column in shown), "small")]
    if pairs := strongest_pairs(next(iter(sides.values())), shown, _PAIRS):
        parts += [tag("h3", "What goes together most"), _gallery(pair_chart(*pair, sides) for pair in pairs)]
    if "data" in sides and public:
        title, html = "Where they differ most", _gallery([frequency_charts(public, sides)])
        parts.append(folded(title, html) if typed else tag("h3", title) + html)
    return parts


def _gallery(figures: Iterable[str], size: str = "large") -> str:
    return f'<div class="charts {size}">{"".join(figures)}</div>'
