"""Model files: versioned JSON. A file names classes and parts, which are looked up, never imported."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, read_text, write_text
from satisfit.conditions import Constraint, bound
from satisfit.data.schema import Schema
from satisfit.data.space import Space
from satisfit.distributions.constrained import Constrained
from satisfit.distributions.distribution import Distribution, Uniform
from satisfit.distributions.normaliser import Normaliser
from satisfit.distributions.recoding import Recoding
from satisfit.distributions.toolkit import Toolkit
from satisfit.plugin.announcements import ConceptClass, DirectClass
from satisfit.plugin.registry import Registry, cause_of
from satisfit.rules.compound import Conjunction, Except, Predicate, Stated
from satisfit.rules.concept import Concept
from satisfit.rules.estimate import Estimate

FORMAT, VERSION = "satisfit-model", 3
_CONSTRAINED = "constrained"


class Saved(NamedTuple):
    """The parts of one table's model; see `Fitted`."""

    distribution: Distribution
    report: dict[str, Any]
    checks: Sequence[Constraint] = ()
    families: dict[str, Any] | None = None


def encode(model: Saved) -> dict[str, Any]:
    data = {"schema": model.distribution.schema.to_json(), **_encode(model.distribution)}
    data |= {"report": model.report, "checks": [check.to_json() for check in model.checks]}
    return data | ({"families": model.families} if model.families else {})


def decode(data: dict[str, Any], registry: Registry) -> Saved:
    """The inverse of `encode`. Call it within `opened`, which puts damage into words."""
    distribution = _decode(data, Schema.from_json(data["schema"]), registry)
    checks = [Constraint.from_json(check) for check in data.get("checks", ())]
    checks = [replace(check, condition=bound(check.condition, registry)) for check in checks]
    return Saved(distribution, dict(data["report"]), checks, data.get("families"))


def write(path: StrPath, body: dict[str, Any]) -> None:
    """Write a model file, with its version and checksum."""
    data = json.loads(json.dumps({"format": FORMAT, "version": VERSION, **body}, allow_nan=False))
    data["checksum"] = _checksum(data)
    write_text(path, json.dumps(data, separators=(",", ":")) + "\n")


@contextmanager
def opened(path: StrPath, registry: Registry) -> Iterator[dict[str, Any]]:
    """A model file's data, to be decoded in the block. If that fails, the error says why."""
    text = read_text(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        suffixes = ", ".join(s for form in registry.formats.values() if form.reader for s in form.suffixes)
        raise SatisfitError(
            f"{path}{place}: not a model file, or a damaged one. Give a model that `satisfit learn -o` wrote,"
            f" or a formula file ending in {suffixes}."
        ) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise SatisfitError(f"{path}: this JSON is not a satisfit model. Make one with `satisfit learn -o`.")
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise SatisfitError(
            f"{path}: the model has format version {version}, newer than the {VERSION} that this satisfit"
            " reads. Upgrade satisfit."
        )
    try:
        yield data
        if data["checksum"] != _checksum(data):
            raise ValueError("its checksum does not match its contents")
    except _MissingPluginError as error:
        raise SatisfitError(f"{path}: the model needs a plugin: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise SatisfitError(
            f"{path}: the model file is damaged ({cause_of(error)}). Restore it, or learn it again."
        ) from None


class _MissingPluginError(SatisfitError):
    pass


def _checksum(data: dict[str, Any]) -> str:
    """An edited rule would no longer match its stored count or its verdict."""
    content: Any = {key: value for key, value in data.items() if key != "checksum"}
    if data["version"] < 3:
        content = [data[key] for key in ("version", "schema", "rule", "distribution", "report")]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _codec(name: str, expected: type, registry: Registry) -> Any:
    try:
        owner = registry.concept_class(name)
        codec = registry.resolve(owner.codec)
    except SatisfitError as error:
        raise _MissingPluginError(str(error)) from None
    if not isinstance(owner, expected):
        raise TypeError(f"'{name}' is another kind of class")
    return codec


def _encode(distribution: Distribution) -> dict[str, Any]:
    rule, direct = distribution.rule, None
    if isinstance(distribution, Constrained):
        direct = {"class": _CONSTRAINED, "data": distribution.to_json(), "inner": _encode(distribution.inner)}
    elif distribution is not rule:
        direct = {"class": distribution.kind, "data": distribution.to_json()}
    return {"rule": None if rule is None else _encode_rule(rule), "distribution": direct}


def _decode(data: dict[str, Any], schema: Schema, registry: Registry) -> Distribution:
    rule = None if data["rule"] is None else _decode_rule(data["rule"], schema, registry)
    if (direct := data["distribution"]) is not None:
        own = direct["data"]
        if direct["class"] != _CONSTRAINED:
            return _codec(direct["class"], DirectClass, registry).from_json(own, schema, rule)
        recoding = Recoding.from_json(own["recoding"], schema)
        constraints = tuple(map(Constraint.from_json, own["constraints"]))
        inner = _decode(direct["inner"], recoding.free, registry)
        normaliser = Normaliser(float(own["share"]), float(own["accuracy"]))
        return Constrained(inner, recoding, constraints, rule, normaliser)
    if rule is None:
        raise ValueError("it holds no rule")
    return rule


def _encode_rule(rule: Uniform) -> dict[str, Any]:
    count, chosen = rule.stored, rule.toolkit.chosen
    return {
        "concept": encode_concept(rule.concept),
        "count": count
        and {
            "share": _encode_fraction(count.share),
            "epsilon": count.epsilon,
            "delta": count.delta,
            "heuristic": count.heuristic,
        },
        "weights": [[bit, _encode_fraction(weight)] for bit, weight in rule.space.weights.items()],
        "scale": _encode_fraction(rule.space.scale),
        "parts": {role: chosen[role].name for role in ("counter", "generator") if role in chosen},
    }


def _decode_rule(data: dict[str, Any], schema: Schema, registry: Registry) -> Uniform:
    concept = _decode_concept(data["concept"], registry)
    if concept.n != schema.space.n:
        raise ValueError(f"its rule has {concept.n} bits but its columns have {schema.space.n}")
    count = data["count"]
    estimate = count and Estimate(
        _decode_fraction(count["share"]), count["epsilon"], count["delta"], count.get("heuristic", False)
    )
    # Every counter and generator of a class has the same meaning, so the default stands in for a lost one.
    parts = {role: name for role, name in data["parts"].items() if name in registry.parts(role)}
    rule = Uniform(concept, schema, Toolkit(registry, parts), estimate)
    weights = {int(bit): _decode_fraction(weight) for bit, weight in data["weights"]}
    scale = _decode_fraction(data["scale"]) if "scale" in data else Fraction(1)
    rule.space = Space(concept.n, schema.space.groups, weights, scale)
    return rule


def _encode_fraction(value: Fraction) -> list[str]:
    """In hexadecimal, which Python converts at any length."""
    return [hex(value.numerator), hex(value.denominator)]


def _decode_fraction(data: list[str]) -> Fraction:
    return Fraction(int(data[0], 16), int(data[1], 16))


def encode_concept(concept: Concept) -> dict[str, Any]:
    data: dict[str, Any]
    if isinstance(concept, Conjunction):
        data = {"n": concept.n, "parts": [encode_concept(part) for part in concept.parts]}
    elif isinstance(concept, Except):
        rows = ["".join(map(str, row)) for row in concept.rows.tolist()]
        data = {"g": encode_concept(concept.g), "rows": rows, "free": list(concept.free)}
    else:
        data = concept.to_json()
    return {"class": concept.kind, "data": data}


def _decode_concept(entry: dict[str, Any], registry: Registry) -> Concept:
    kind, data = entry["class"], entry["data"]
    if kind == Stated.kind:
        return Stated.from_json(data)
    if kind == Predicate.kind:
        return Predicate.from_json(data)
    if kind == Conjunction.kind:
        entries = data["parts"] if "parts" in data else (data["g"], data["h"])
        parts = tuple(_decode_concept(part, registry) for part in entries)
        return Conjunction(int(data["n"]) if "parts" in data else parts[0].n, parts)
    if kind == Except.kind:
        g = _decode_concept(data["g"], registry)
        rows = np.array([list(map(int, row)) for row in data["rows"]], np.uint8).reshape(-1, g.n)
        return Except(g.n, g, rows, tuple(data["free"]))
    return _codec(kind, ConceptClass, registry).from_json(data)
