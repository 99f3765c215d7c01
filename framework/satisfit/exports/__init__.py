"""A rule for other programs and for the eye: rules, formula files, SQL, Python, LP, a picture and a page."""

import warnings
from pathlib import Path

from satisfit import expression as ex
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, write_text
from satisfit.base.text import printable
from satisfit.conditions import Constraint, is_discrete, lift
from satisfit.distributions.fitted import Fitted
from satisfit.exports.lp import to_lp
from satisfit.exports.python import to_python
from satisfit.exports.rules import to_rules
from satisfit.exports.sql import to_sql
from satisfit.plugin.announcements import Format
from satisfit.rules.concept import Formula

_COMMENTS = {".rules": "#", ".sql": "--", ".py": "#", ".lp": "\\"}
"""The formats that hold any constraint, and what starts a comment in each."""


def statements_of(model: Fitted) -> list[Constraint]:
    """All that the model states of a row's values, of any standing. No value may have weight 0."""
    weights = model.rule.space.weights
    certain = [ex.Literal(bit, int(chance)) for bit, chance in weights.items() if chance in (0, 1)]
    weighted = [Constraint(lift(bit, model.schema)) for bit in certain]
    return [*model.distribution.statements(), *weighted, *model.checks]


def export(model: Fitted, path: StrPath, table: str, discrete_only: bool = False) -> None:
    """Write the model's rule in the format that the suffix of `path` names.

    What a user of the file has to know is a comment in it, and a warning.
    """
    suffix, form = Path(path).suffix.lower(), model.registry.format_of(path)
    remarks = []
    if model.verdict == "rejected":
        remarks.append(
            f"this rule is not to be trusted: its verdict is 'rejected' ({model.report['reason']})"
        )
    if suffix == ".json":
        model.save(path)
    elif form and form.writer:
        remarks += _left_out(model, suffix, discrete_only)
        write_text(path, _remarked(_formula_text(model, form), remarks, form.comment))
    elif suffix in _COMMENTS:
        constraints = _required_statements(model)
        if discrete_only:
            remarks += _left_out(model, suffix, discrete_only)
            constraints = [each for each in constraints if is_discrete(each.condition, model.schema)]
        if suffix != ".rules":
            constraints = [each for each in constraints if each.standing == "law"]
        if suffix == ".sql":
            text = to_sql(constraints, model.schema, table)
        else:
            text = {".rules": to_rules, ".py": to_python, ".lp": to_lp}[suffix](constraints, model.schema)
        write_text(path, _remarked(text, remarks, _COMMENTS[suffix]))
    else:
        suffixes = [
            own for other in model.registry.formats.values() if other.writer for own in other.suffixes
        ]
        cause = (
            f"no installed format writes '{suffix}' files" if suffix else "it has no suffix to name a format"
        )
        choices = ", ".join(sorted([*suffixes, *_COMMENTS, ".json"]))
        raise SatisfitError(f"{path}: {cause}. Use one of: {choices}.")
    for remark in remarks:
        warnings.warn(f"{path}: {printable(remark)}.", stacklevel=3)


def _required_statements(model: Fitted) -> list[Constraint]:
    constraints = statements_of(model)
    if not constraints and model.distribution.rule is None:
        raise SatisfitError(
            f"this model of class '{model.concept_class}' has no constraints, so there is no rule to export."
            " Keep it as a model file."
        )
    return constraints


def _left_out(model: Fitted, suffix: str, allowed: bool) -> list[str]:
    """A remark on the constraints that read numeric columns, if there are any."""
    if model.distribution.rule is model.distribution:
        return []
    numeric = [each for each in _required_statements(model) if not is_discrete(each.condition, model.schema)]
    if not numeric:
        return []
    which = f"{len(numeric):,} rule(s) on numeric columns, such as '{numeric[0].text(model.schema)}'"
    if not allowed:
        raise SatisfitError(
            f"a {suffix} file cannot hold this model's {which}. Export to {', '.join(_COMMENTS)},"
            " or add --discrete-only to leave them out."
        )
    return [f"it leaves out {which}, so it accepts more rows than the model does"]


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
