"""Layouts and plans as JSON. A file names only the classes that are listed here."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from satisfit.conditions import Constraint
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.databases.families.plans import Affinity, Meeting, Plan, Quota, Same
from satisfit.databases.families.related import Degrees, Position, Reach, Sibling, Total
from satisfit.databases.families.series import Series
from satisfit.databases.layout import Definition, Field, Layout, Link
from satisfit.distributions import storage
from satisfit.models.model import Model
from satisfit.plugin.registry import Registry

_DECLARED = (Layout, Definition, Field, Link)
_FEATURES = (Reach, Sibling, Position, Total)
_RECORDS = (*_DECLARED, *_FEATURES, Plan, Same, Meeting, Quota, Affinity, Degrees)
_BY_NAME: dict[str, Any] = {record.__name__: record for record in _RECORDS}
_STATED_SHARE = 0.98
"""Part of the format: an equality that holds of this share is stated, unless the file says otherwise."""


def encode(item: Any) -> Any:
    """Anything but a plain value or a tuple is an object with one key, which says what it is."""
    match item:
        case Model():
            return {"Model": storage.encode(item.parts)}
        case Constraint():
            return {"Constraint": item.to_json()}
        case Column():
            return {"Column": Schema((item,)).to_json()["columns"][0]}
        case Series(column, cells):
            return {"Series": [encode(column), [None if cell == BLANK else cell for cell in cells.tolist()]]}
        case Mapping():
            return {"dict": [[encode(key), encode(value)] for key, value in item.items()]}
        case list():
            return {"list": list(map(encode, item))}
        case tuple():
            return list(map(encode, item))
    if isinstance(item, _RECORDS):
        body = {own.name: encode(getattr(item, own.name)) for own in fields(item)}
        if isinstance(item, Same) and item.stated == (item.share >= _STATED_SHARE):
            del body["stated"]
        return {type(item).__name__: body}
    return item.item() if isinstance(item, np.generic) else item


def decode(data: Any, registry: Registry) -> Any:
    if not isinstance(data, dict):
        return tuple(decode(own, registry) for own in data) if isinstance(data, list) else data
    ((name, body),) = data.items()
    match name:
        case "Model":
            parts = storage.decode(body, registry)
            return Model(parts.distribution, registry, parts.report, parts.checks)
        case "Constraint":
            return Constraint.from_json(body)
        case "Column":
            return Schema.from_json({"columns": [body]}).columns[0]
        case "Series":
            column = decode(body[0], registry)
            dtype = float if column.numeric else np.int64 if column.discrete else object
            return Series(column, np.array([BLANK if cell is None else cell for cell in body[1]], dtype))
        case "dict":
            return dict(decode(body, registry))
        case "list":
            return list(decode(body, registry))
        case "Same" | "Meeting":
            body = {"stated": body["share"] >= _STATED_SHARE} | body
    return _BY_NAME[name](**{key: decode(value, registry) for key, value in body.items()})
