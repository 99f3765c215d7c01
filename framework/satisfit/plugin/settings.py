"""`--set PART.KEY=VALUE`: options are a function's keyword parameters that have defaults."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from satisfit.base.errors import SatisfitError

_SUPPLIED = ("epsilon", "delta", "rng", "space")
_WORDS = {"true": True, "false": False, "none": None}


def options_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {key: p for key, p in parameters.items() if p.default is not p.empty and key not in _SUPPLIED}


class Settings:
    """The user's options. Each has to be taken by some part, so that a misspelt one is an error."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self.values = dict(values or {})
        self._taken: set[str] = set()
        self._offered: set[str] = set()

    def bind(self, function: Callable[..., Any], owners: Sequence[str]) -> Callable[..., Any]:
        """`function` with the options that are set under any of the names `owners`."""
        options = options_of(function)
        self._offered |= {f"{owners[0]}.{key}" for key in options}
        chosen = {}
        for setting, value in self.values.items():
            owner, _, key = setting.rpartition(".")
            key = key.replace("-", "_")
            if owner.replace("_", "-") in [name.replace("_", "-") for name in owners] and key in options:
                chosen[key] = _convert(setting, value, options[key])
                self._taken.add(setting)
        return partial(function, **chosen)

    def refuse_unused(self) -> None:
        for setting in sorted(self.values.keys() - self._taken):
            choices = ", ".join(sorted(self._offered)) or "none"
            raise SatisfitError(
                f"'{setting}' is not an option of the parts in use. Their options: {choices}."
            )


def _convert(setting: str, value: Any, option: inspect.Parameter) -> Any:
    """Read text as the type of the option. A number may be written 0.25, 1/4 or 2^-2."""
    annotation = str(option.annotation)
    if not isinstance(value, str):
        return value
    takes_text = isinstance(option.default, str) or "str" in annotation
    takes_number = isinstance(option.default, int | float) or "int" in annotation or "float" in annotation
    if takes_text and not takes_number:
        return value
    if value.lower() in _WORDS and (option.default is None or isinstance(option.default, bool)):
        return _WORDS[value.lower()]
    try:
        base, caret, exponent = value.partition("^")
        number = math.pow(float(base), float(exponent)) if caret else float(Fraction(value))
    except (ValueError, ArithmeticError):
        if takes_text or not takes_number:
            return value
        raise SatisfitError(f"{setting}={value}: expected a value like {option.default!r}.") from None
    if isinstance(option.default, float) or "float" in annotation:
        return number
    if takes_number and not number.is_integer():
        raise SatisfitError(f"{setting}={value}: expected a whole number.")
    return int(number) if number.is_integer() else number
