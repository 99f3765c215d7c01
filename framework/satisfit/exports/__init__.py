"""A rule for other programs and for the eye: rules, formula files, SQL, Python, LP, a picture and a page."""

import warnings
from pathlib import Path

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, write_text
from satisfit.base.text import printable
from satisfit.conditions import Constraint, is_batch_rule, is_check, is_discrete
from satisfit.conditions.nodes import conjuncts
from satisfit.conditions.wording import reason_text
from satisfit.distributions.fitted import Fitted
from satisfit.plugin.announcements import Format
from satisfit.rules.concept import Formula

_COMMENTS = {".rules": "#", ".sql": "--", ".py": "#", ".lp": "\\"}
"""The formats that hold any constraint, and what starts a comment in each."""
_LOOSER = "So it accepts more rows than the model does"


def export(model: Fitted, path: StrPath, table: str, discrete_only: bool = False) -> None:
    """Write the model's rule in the format that the suffix of `path` names.

    What a user of the file has to know is a comment in it, and a warning.
    """
    suffix, form = Path(path).suffix.lower(), model.registry.format_of(path)
    report, remarks = model.report, []
    # A density is mostly rejected for how often it draws each row, which is nothing against its rules.
    refuses_valid_rows = (report.get("coverage") or 1) < 1 - report.get("epsilon", 0)
    if model.verdict == "rejected" and (model.distribution is model.distribution.rule or refuses_valid_rows):
        remarks.append(f"this rule is not to be trusted: its verdict is 'rejected' ({report['reason']})")
    if not model.schema.modelled and (suffix == ".lp" or form):
        raise SatisfitError(f"a {suffix} file cannot hold a rule on text. Export to .rules, .sql or .py.")
    if suffix == ".json":
        model.save(path)
    elif form and form.writer:
        remarks += _left_out(model, suffix, discrete_only)
        write_text(path, _remarked(_formula_text(model, form), remarks, form.comment))
    elif suffix in _COMMENTS:
        text = _program_text(model, suffix, table, discrete_only, remarks)
        write_text(path, _remarked(text, remarks, _COMMENTS[suffix]))
    else:
        written = [own for each in model.registry.formats.values() if each.writer for own in each.suffixes]
        cause = f"no installed format writes '{suffix}' files" if suffix else "it has no suffix"
        choices = ", ".join(sorted([*written, *_COMMENTS, ".json"]))
        raise SatisfitError(f"{path}: {cause}. Use one of: {choices}.")
    for remark in remarks:
        warnings.warn(f"{path}: {printable(remark)}.", stacklevel=3)


def _program_text(model: Fitted, suffix: str, table: str, discrete_only: bool, remarks: list[str]) -> str:
    """Only a `.rules` file can say that a rule is no law, so the others hold the laws alone."""
    from satisfit.exports import lp, python, rules, sql  # Every summary imports this package, and needs none.

    constraints, schema = _required_statements(model), model.schema
    if suffix != ".rules":
        constraints = _laws(constraints)
    if discrete_only or suffix == ".lp":
        remarks += _left_out(model, suffix, discrete_only)
        constraints = [each for each in constraints if not is_check(each.condition, schema)]
    if discrete_only:
        constraints = [each for each in constraints if is_discrete(each.condition, schema)]

    def omit(constraint: Constraint, cause: Exception) -> None:
        remarks.append(f"it leaves out '{reason_text(constraint.condition, schema)}', as {cause}. {_LOOSER}")

    if suffix == ".sql":
        return sql.to_sql(constraints, schema, table, omit)
    if suffix == ".py":
        return python.to_python(constraints, schema, omit)
    return (rules.to_rules if suffix == ".rules" else lp.to_lp)(constraints, schema)


def _laws(constraints: list[Constraint]) -> list[Constraint]:
    """With each rule on a batch by itself."""
    return [
        Constraint(part)
        for each in constraints
        if each.standing == "law"
        for part in (conjuncts(each.condition) if is_batch_rule(each.condition) else [each.condition])
    ]


def _required_statements(model: Fitted) -> list[Constraint]:
    constraints = model.statements()
    if not constraints and model.distribution.rule is None:
        raise SatisfitError(
            f"this model of class '{model.concept_class}' has no constraints, so there is no rule to export."
            " Keep it as a model file."
        )
    return constraints


def _left_out(model: Fitted, suffix: str, discrete_only: bool) -> list[str]:
    """Remarks on the laws on keys and text and, but for a linear program, on numeric columns."""
    schema, whole = model.schema, model.distribution.rule is model.distribution
    laws = [each.condition for each in _laws([*model.checks] if whole else _required_statements(model))]
    checks = [law for law in laws if is_check(law, schema)]
    numeric = [law for law in laws if not (is_check(law, schema) or is_discrete(law, schema))]
    numeric = numeric if discrete_only or suffix != ".lp" else []
    which = [
        f"{len(own):,} rule(s) on {kind}, such as '{reason_text(own[0], schema)}'"
        for kind, own in (("numeric or very large columns", numeric), ("keys and text", checks))
        if own
    ]
    if numeric and not discrete_only:
        raise SatisfitError(
            f"a {suffix} file cannot hold this model's {which[0]}. Export to {', '.join(_COMMENTS)},"
            " or add --discrete-only to leave them out."
        )
    return [f"it leaves out {own}. {_LOOSER}" for own in which]


def _formula_text(model: Fitted, form: Format) -> str:
    schema, space = model.schema, model.rule.space
    named = schema.named or any(column.kind != "boolean" for column in schema.columns)
    names = tuple(map(schema.names.variable, range(space.n))) if named else None
    return model.registry.resolve(str(form.writer))(Formula(model.concept, space, names))


def _remarked(text: str, remarks: list[str], comment: str) -> str:
    """The remarks come first or, as an opening comment may be a header, after that."""
    if not (remarks and comment):
        return text
    cut = text.find("\n") + 1 if text.startswith(comment) else 0
    lines = (f"{comment} WARNING: {printable(remark)}.\n" for remark in remarks)
    return text[:cut] + "".join(lines) + text[cut:]
