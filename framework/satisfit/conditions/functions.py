"""The named functions that plugins add to the language."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable
from satisfit.conditions import nodes as n
from satisfit.plugin.registry import Registry

_installed = cache(Registry.installed)


def function_names(registry: Registry | None = None) -> list[str]:
    return list((registry or _installed()).functions)


def find_function(name: str, registry: Registry | None = None) -> Callable[..., bool]:
    """The code that a plugin announced under this name. By default the installed plugins are asked."""
    registry = registry or _installed()
    if name not in function_names(registry):
        raise SatisfitError(
            f"a rule calls {printable(name)}(...), which no installed plugin provides. Install its plugin."
        )
    return registry.resolve(registry.functions[name].target)


def function_of(call: n.Call) -> Callable[..., bool]:
    return call.function or find_function(call.name)


def bound(condition: n.Condition, registry: Registry) -> n.Condition:
    """With each call running this registry's function. One that it lacks fails when it is evaluated."""

    def bind(node: Any) -> Any:
        if isinstance(node, n.Call) and node.name in function_names(registry):
            return replace(node, function=find_function(node.name, registry))
        return node

    calls = any(isinstance(node, n.Call) for node in n.walk(condition))
    return n.rewritten(condition, bind) if calls else condition
