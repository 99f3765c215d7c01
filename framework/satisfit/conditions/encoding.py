"""Conditions and terms as JSON data, for a model file."""

import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from decimal import Decimal
from numbers import Integral
from typing import Any, get_args

from satisfit.conditions import nodes

_NODES = {node.__name__: node for node in (*get_args(nodes.Term), *get_args(nodes.Condition))}


def encode_node(item: Any) -> Any:
    """A condition or a term as JSON data. Tuples of them, and plain values, may be given too.

    Shared parts are listed once, under `Shared`, and a `Part` gives its place in that list.
    """
    parts = nodes.shared_parts(item) if is_dataclass(item) else []  # type: ignore[arg-type]
    places: dict[int, int] = {}
    encoded = []
    for part in [*parts, item]:
        encoded.append(_encoded(part, places))
        places[id(part)] = len(places)
    return {"Shared": encoded} if parts else encoded[0]


def _encoded(item: Any, places: dict[int, int]) -> Any:
    if isinstance(item, str):
        return item
    if id(item) in places:
        return {"Part": [places[id(item)]]}
    if is_dataclass(item):
        saved = [getattr(item, field.name) for field in fields(item) if field.compare]
        return {type(item).__name__: [_encoded(own, places) for own in saved]}
    if isinstance(item, Decimal):
        return {"Decimal": [str(item)]}
    if isinstance(item, Integral) and not isinstance(item, bool):
        return int(item)
    return [_encoded(own, places) for own in item] if isinstance(item, tuple) else item


def decode_node(data: Any, parts: Sequence[Any] = ()) -> Any:
    if not isinstance(data, dict):
        return tuple([decode_node(own, parts) for own in data]) if isinstance(data, list) else data
    ((name, arguments),) = data.items()
    match name:
        case "Shared":
            decoded: list[Any] = []
            for own in arguments:
                decoded.append(decode_node(own, decoded))
            return decoded[-1]
        case "Part":
            return parts[arguments[0]]
        case "Decimal":
            if not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?", arguments[0]):
                raise ValueError(f"{arguments[0]!r} is not a number")
            return Decimal(arguments[0])
        case "Call" if len(arguments) != 2:
            raise ValueError("a call has a name and columns")
    return _NODES[name](*(decode_node(own, parts) for own in arguments))
