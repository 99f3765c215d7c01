"""Models and verdicts in words."""

import math
import textwrap
from typing import Any

from satisfit.base.intervals import clopper_pearson
from satisfit.base.text import aligned, printable
from satisfit.distributions.distribution import Uniform
from satisfit.distributions.fitted import Fitted, count_sentence
from satisfit.distributions.texts import TextDistribution
from satisfit.exports.listing import listing
from satisfit.rules.estimate import Count, scientific
from satisfit.tables import describe_columns

_WIDTH, _LINES_LISTED, _DIGITS = 110, 20, 80
"""The characters of a line, and the numbers of lines or digits of a count that fit on one."""
_HARD_TO_TELL = 0.57
_EASY_TO_TELL = 0.7
"""AUCs, where 0.5 is guessing. They are low because our classifier is a little weaker than boosted trees."""
_STAGES = {
    "densifier": "the densifier's g won",
    "sq-learner": "the SQ learner's h won",
    "g-and-h": "g and h together won",
    "direct": "learned directly",
    "uniform": "no candidate beat plain uniform",
    "refined": "the rule is the one that explains the answers",
}


def verdict_facts(report: dict[str, Any]) -> list[tuple[str, str]]:
    """(label, sentence) for the verdict and for each difference found."""
    sentences = map("{subject}: {rows:.1%} of rows, {draws:.1%} of draws".format_map, report["differences"])
    return [("Verdict", f"{report['verdict']}: {report['reason']}"), *(("Differs", own) for own in sentences)]


def leading_facts(model: Fitted) -> list[tuple[str, str]]:
    """The two answers that a user needs first: whether the rules hold of new rows, and how draws look."""
    facts = [("Rules", _trust(model.report))]
    if realism := model.report.get("realism"):
        facts.append(("Draws", _realism(realism)))
    return facts


def _trust(report: dict[str, Any]) -> str:
    if report["coverage"] is None and "refinement" in report:
        return "tested by your validator alone, as there were too few rows to hold any out"
    if report["coverage"] is None:
        return "untested, as there were too few rows to hold any out; new valid rows may well break them"
    rows = report["held_out_rows"]
    tested = report.get("gate") or {"rows": rows, "passed": report["coverage"] * rows}
    low, high = clopper_pearson(tested["passed"], tested["rows"], report["delta"])
    span = f"{math.floor(1000 * low) / 10:g}% to {math.ceil(1000 * high) / 10:g}%"
    basis = f"{100 * (1 - report['delta']):.6g}% interval, from {tested['rows']:,.0f} held-out rows"
    return f"expect {span} of new valid rows like these to pass ({basis})"


def _realism(found: dict[str, Any]) -> str:
    auc, copied, natural = found["auc"], found["copied"], found["copied_by_real"]
    ease = "hard to tell from" if auc < _HARD_TO_TELL else "fairly like"
    ease = ease if auc < _EASY_TO_TELL else "easy to tell from"
    copies = f"{copied:.1%} repeat one of your rows, as do {natural:.1%} of held-out rows"
    copies = copies if copied else "none that was tested repeats one of your rows"
    return f"{ease} real rows (our tests tell them apart with AUC {auc:.2f}; 0.50 is guessing); {copies}"


def model_facts(model: Fitted) -> list[tuple[str, str]]:
    """What the verdict leaves unsaid: what it is about, and what the search skipped or withheld."""
    report, facts = model.report, []
    if report["verdict"] != "consistent" and not isinstance(model.distribution, Uniform):
        facts.append(
            ("", "It is about how often each row is drawn, not about the rules, which all draws obey.")
        )
    if asked := report.get("refinement"):
        facts.append(("Refined", asked["summary"]))
    if count := report.get("records_withheld"):
        sentence = f"{count:,} of your rows recur far more often than it draws them, as it may not list rows"
        facts.append(("Records", f"{sentence}; --keep-records allows that"))
    return facts + [("Note", printable(note)) for note in report.get("search_notes", ())]


def coverage_fact(report: dict[str, Any]) -> tuple[str, str]:
    if report["coverage"] is None:
        return "Coverage", "unknown: no rows could be held out"
    low, high = report["coverage_interval"]
    interval = f"{100 * (1 - report['delta']):.6g}% interval {low:.2%} to {high:.2%}"
    sentence = f"{report['coverage']:.2%} of {report['held_out_rows']:,.0f} held-out rows ({interval})"
    moved = report.get("refit_distance", 0) > report["epsilon"]
    return "Coverage", sentence + ", before the refit" * moved


def learning_facts(model: Fitted) -> list[tuple[str, str]]:
    """(label, sentence) for the count, the coverage, the rows set aside and the parts."""
    report, facts = model.report, []
    # Beside numbers, a count of the other columns' combinations would be taken for the number of valid rows.
    if report["count"] is not None and not (model.schema.numeric or model.schema.large):
        count = count_sentence(Count.of(model.rule.estimate, model.rule.space), model)
        if len(report["count"]) > _DIGITS:
            count = f"about 2^{report['log2_count']:.2f}; `satisfit count MODEL` prints the exact number"
        count += ", keys and text aside" if model.schema.carried and model.schema.modelled else ""
        facts.append(("Count", count + ("; just the rows given" if report.get("complete_list") else "")))
    if isinstance(model.distribution, Uniform):
        facts.append(coverage_fact(report))
    if span := report.get("log2_true_count_range"):
        ends = " to ".join(dict.fromkeys(f"{2**end:,.0f}" if end < 30 else scientific(end) for end in span))
        facts.append(
            ("True set", f"about {ends} rows by that coverage, if all that the rule accepts is valid")
        )
    facts.append(("Set aside", _set_aside(report["set_aside"])))
    if order := report.get("time_order"):
        facts.append(("Time", f"by {printable(order)}; what moves on with it is not asked of later rows"))
    stage = _STAGES.get(report["stage"], report["stage"]) + ", refitted on all rows" * bool(
        report["refitted"]
    )
    facts.append(("Learned", f"from {report['rows']:,.0f} rows with seed {report['seed']}; {stage}"))
    if parts := [f"{role} {name}" for role, name in report["parts"].items() if name and role != "learner"]:
        facts.append(("Parts", ", ".join(parts)))
    return facts + _oracle_facts(report)


def _set_aside(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:_LINES_LISTED])) + ", ... (all in --json)" * (
        len(lines) > _LINES_LISTED
    )
    where = f"on line{'s' * (len(lines) > 1)} {listed}"
    return f"{len(lines):,} that the rule rejects, which may be junk; {where}" if lines else "no rows"


def _oracle_facts(report: dict[str, Any]) -> list[tuple[str, str]]:
    if not (missed := report.get("shortfall")):
        return []
    takes = f"about {missed['rows']:.1e} rows and {missed['draws']:.1e} draws from g"
    asked = f"could not give the SQ learner its tolerance of {missed['tolerance']:.1e}"
    return [("Oracle", f"{asked}, so no proof applies; that takes {takes}")]


def ranking_rows(report: dict[str, Any]) -> list[list[str]]:
    """A header and one line per class. Gain is held-out nats per row over plain uniform."""
    columns = {"coverage": ".1%", "log2_count": ".2f", "gain": ".3f", "description_length": ",.0f"}
    rows = [["class", "coverage", "log2 count", "gain", "length", "outcome"]]
    for line in report["ranking"]:
        cells = ["" if line.get(key) is None else format(line[key], form) for key, form in columns.items()]
        rows.append([line["class"], *cells, line["status"]])
    return rows


def _ranking(report: dict[str, Any]) -> str:
    """The table of those that ran. Classes that did not, for one reason, share a line."""
    header, *rows = ranking_rows(report)
    idle: dict[str, list[str]] = {}
    for name, *figures, status in rows:
        if not any(figures):
            idle.setdefault(status.replace(f" of class '{name}'", ""), []).append(name)
    table = aligned([header, *(row for row in rows if any(row[1:-1]))])
    return "\n".join([table, *(f"{', '.join(names)}: {status}" for status, names in idle.items())])


def lay_out(facts: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label and f'{label}:':<11}{sentence}" for label, sentence in facts)


def summarise(model: Fitted, *, whole: bool = False) -> str:
    """The verdict, the rule and the figures. Unless `whole`, a long rule is cut short."""
    body = textwrap.indent(listing(model, whole=whole), "  ")
    rule = f"Rule ({model.concept_class}, {len(model.schema.columns):,} columns):\n{body}"
    if model.verdict is None:
        weights = model.rule.space.weights
        chances = ", ".join(f"{model.schema.names.bit(bit)} {chance}" for bit, chance in weights.items())
        return rule + (f"\nProbabilities other than 1/2: {chances}" if weights else "")
    verdict = [*verdict_facts(model.report), *model_facts(model), *learning_facts(model)]
    # Of keys and text alone there is no distribution to judge.
    judged = bool(model.schema.modelled) or isinstance(model.distribution, TextDistribution)
    blocks = [lay_out(leading_facts(model)), rule, lay_out(verdict)] if judged else [rule]
    if families := model.report.get("families"):
        blocks.insert(2, "\n".join(["Ids repeat, so plain draws come family by family:", *families]))
    if reading := describe_columns(model.schema):
        wrapped = (
            textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    ") for line in reading
        )
        blocks.append("Read as:\n" + "\n".join(wrapped))
    if judged and model.report["ranking"]:
        blocks.append("Classes tried:\n" + textwrap.indent(_ranking(model.report), "  "))
    return "\n\n".join(blocks)


def explanation(model: Fitted) -> str:
    """For `learn --explain`: what each proposer offered, and what became of it."""
    if not model.offers:
        return "No proposer made an offer."
    lines = ["Offers. Evidence is how many rows would have broken one by chance:"]
    for offer in sorted(model.offers, key=lambda offer: offer["outcome"] == "dropped"):
        evidence = "" if offer["evidence"] is None else f"evidence {offer['evidence']:,.0f}"
        exceptions = f"exceptions {offer['exceptions']:,.0f}" if offer["exceptions"] else ""
        details = "; ".join(filter(None, [f"from {offer['proposer']}", evidence, exceptions, offer["why"]]))
        lines += [f"  {offer['outcome']:<10}{offer['constraint']}", f"{'':14}{details}"]
    return "\n".join(lines)
