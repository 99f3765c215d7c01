"""Functions as source text, for a module that is to run without their package."""

import ast
import dis
import inspect
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from types import CodeType, FunctionType, ModuleType
from typing import Any

from satisfit.exports.omissions import NotExpressibleError


def source_of(functions: Mapping[str, Callable[..., Any]]) -> str:
    """Python that defines functions of one module under these names, with all that they use of it.

    That is local to a factory, so it clashes with no other name.
    """
    lines, seen = list[str](), set[str]()
    for function in functions.values():
        if not isinstance(function, FunctionType):
            raise NotExpressibleError("the plugin's code is no plain function")
        lines += _definitions(function.__name__, function, function.__module__, seen)
    name, results = f"make_{next(iter(functions))}", ", ".join(own.__name__ for own in functions.values())
    factory = ast.parse(f"def {name}():\n    return {results}")
    factory.body[0].body[:0] = ast.parse("\n".join(lines)).body  # type: ignore[attr-defined]
    return f"\n\n{ast.unparse(factory)}\n\n\n{', '.join(functions)} = {name}()"


def _definitions(name: str, value: Any, module: str, seen: set[str]) -> Iterator[str]:
    if name in seen:
        return
    seen.add(name)
    if cached := hasattr(value, "cache_info"):  # The only decorator that is copied.
        value = value.__wrapped__
    if isinstance(value, ModuleType):
        yield f"import {value.__name__}" + f" as {name}" * (name != value.__name__)
    elif isinstance(value, FunctionType) and value.__module__ == module:
        definition = _bare_definition(value, cached)
        outer = value.__globals__ | inspect.getclosurevars(value).nonlocals  # type: ignore[operator]
        header = [*definition.decorator_list, *definition.args.defaults, *definition.args.kw_defaults]
        used = [node.id for own in header if own for node in ast.walk(own) if isinstance(node, ast.Name)]
        for own in [*used, *_names(value.__code__)]:
            if own in outer:
                yield from _definitions(own, outer[own], module, seen)
        yield ast.unparse(definition) + f"\n{name} = {definition.name}" * (name != definition.name)
    elif inspect.isroutine(value) or inspect.isclass(value):
        yield f"from {value.__module__} import {value.__name__} as {name}"
    else:
        yield f"{name} = {_constant(name, value)}"


def _bare_definition(function: FunctionType, cached: bool) -> ast.FunctionDef:
    """Without its annotations, which may name what it does not need to run."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):
        raise NotExpressibleError(f"the source of {function.__name__} cannot be read") from None
    if not isinstance(definition, ast.FunctionDef) or len(definition.decorator_list) > cached:
        raise NotExpressibleError(f"{function.__name__} is no plain function")
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return definition


def _names(code: CodeType) -> Iterator[str]:
    """Those that it, or a function inside it, takes from outside."""
    loads = (step for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    yield from (*code.co_freevars, *(step.argval for step in loads))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from (name for name in _names(inner) if name not in inner.co_freevars)


def _constant(name: str, value: Any) -> str:
    if isinstance(value, re.Pattern):
        return f"__import__('re').compile({value.pattern!a}, {value.flags})"
    if type(value) is dict:
        return f"{{{', '.join(f'{_constant(name, key)}: {_constant(name, value[key])}' for key in value)}}}"
    if type(value) is tuple:
        return f"({''.join(f'{_constant(name, own)}, ' for own in value)})"
    if type(value) is datetime and not value.tzinfo:
        return f"__import__('datetime').datetime.fromisoformat('{value}')"
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(ascii(value)) == value:
            return ascii(value)
    raise NotExpressibleError(f"the plugin's function uses {name}, which is no plain constant")
