"""Conditions and terms as JSON data, for a model file."""

import re
from dataclasses import fields, is_dataclass
from decimal import Decimal
from numbers import Integral
from typing import Any, get_args

from satisfit.conditions import nodes

_NODES = {node.__name__: node for node in (*get_args(nodes.Term), *get_args(nodes.Condition))}


def encode_node(item: Any) -> Any:
    """A condition or a term as JSON data. Tuples of them, and plain values, may be given too."""
    if is_dataclass(item):
        return {
            type(item).__name__: [
                encode_node(getattr(item, field.name)) for field in fields(item) if field.compare
            ]
        }
    if isinstance(item, Decimal):
        return {"Decimal": [str(item)]}
    if isinstance(item, Integral) and not isinstance(item, bool):
        return int(item)
    return list(map(encode_node, item)) if isinstance(item, tuple) else item


def decode_node(data: Any) -> Any:
    if isinstance(data, dict):
        ((name, arguments),) = data.items()
        if name != "Decimal":
            return _NODES[name](*map(decode_node, arguments))
        if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?", arguments[0]):
            raise ValueError(f"{arguments[0]!r} is not a number")
        return Decimal(arguments[0])
    return tuple(map(decode_node, data)) if isinstance(data, list) else data
