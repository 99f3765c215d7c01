"""Circuits as `.bench` netlists: `INPUT(a)`, `OUTPUT(y)` and `y = AND(a, b)`, one to a line."""

import re
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from typing import NamedTuple

from satisfit import SatisfitError
from satisfit.engines.textfiles import TextFile
from satisfit.expression import Literal
from satisfit_plugins.fourier.functions.circuit import Builder, Circuit, Wire

_NAME = r"[^\s(),=#]+"
_PORT = re.compile(rf"(INPUT|OUTPUT)\s*\(\s*({_NAME})\s*\)\s*;?", re.IGNORECASE)
_GATE = re.compile(rf"({_NAME})\s*=\s*(\w+)\s*\(\s*({_NAME}(?:\s*,\s*{_NAME})*)?\s*\)\s*;?")
_NEGATIONS = {"NAND": "AND", "NOR": "OR", "XNOR": "XOR", "NOT": "BUF"}
_KINDS = ("AND", "OR", "XOR", "BUF", "BUFF", *_NEGATIONS)

_Signal = tuple[Wire, Wire]
"""A wire that carries a signal's negation, and one that carries the signal."""


class _Definition(NamedTuple):
    line: int
    kind: str
    inputs: list[str]


def read_bench(path: str | PathLike[str]) -> tuple[Circuit, list[str]]:
    """The circuit in a netlist with one output, and its inputs' names in the file's order.

    Negations are pushed down to the inputs, which at most doubles the size. XOR is a chain of AND/OR gates.
    """
    file = TextFile(path)
    definitions, output = _parse(file)
    names = [file.checked_name(name, own.line) for name, own in definitions.items() if own.kind == "INPUT"]
    try:
        order = list(TopologicalSorter({name: d.inputs for name, d in definitions.items()}).static_order())
    except CycleError as error:
        name = error.args[1][0]
        raise file.error(f"{name!r} depends on itself. Break the loop.", definitions[name].line) from None
    builder = Builder(len(names))
    signals: dict[str, _Signal] = {name: (Literal(bit, 0), Literal(bit, 1)) for bit, name in enumerate(names)}
    for name in order:
        _, kind, inputs = definitions[name]
        if kind != "INPUT":
            off, on = _build(builder, _NEGATIONS.get(kind, kind), [signals[wire] for wire in inputs])
            signals[name] = (on, off) if kind in _NEGATIONS else (off, on)
    return builder.finish(signals[output][1]), names


def _parse(file: TextFile) -> tuple[dict[str, _Definition], str]:
    definitions: dict[str, _Definition] = {}
    outputs: list[_Definition] = []
    for text in file.lines(comment="#.*"):
        if port := _PORT.fullmatch(text):
            name, kind, inputs = port[2], port[1].upper(), []
        elif gate := _GATE.fullmatch(text):
            name, kind, inputs = gate[1], gate[2].upper(), re.findall(_NAME, gate[3] or "")
            if kind not in _KINDS:
                raise file.error(f"{gate[2]!r} is not a gate. Use {', '.join(_KINDS)}.")
            if kind in ("NOT", "BUF", "BUFF") and len(inputs) != 1:
                raise file.error(f"{kind} has {len(inputs)} inputs. Give it one.")
        else:
            raise file.error(f"cannot read {text[:40]!r}. Write INPUT(a), OUTPUT(y) or y = AND(a, b).")
        if kind == "OUTPUT":
            outputs.append(_Definition(file.line, kind, [name]))
        elif name in definitions:
            raise file.error(f"{name!r} is defined on line {definitions[name].line} too. Rename one.")
        else:
            definitions[name] = _Definition(file.line, kind, inputs)
    if len(outputs) != 1:
        raise file.error(f"it has {len(outputs)} OUTPUT lines. A Boolean function has exactly one.")
    for line, _, inputs in [*definitions.values(), *outputs]:
        if unknown := [name for name in inputs if name not in definitions]:
            raise file.error(f"{unknown[0]!r} is neither an INPUT nor a gate. Define it.", line)
    return definitions, outputs[0].inputs[0]


def _build(builder: Builder, kind: str, inputs: list[_Signal]) -> _Signal:
    def either(left: _Signal, right: _Signal) -> _Signal:
        same, different = (
            builder.gate(False, [builder.gate(True, [left[value], right[value ^ odd]]) for value in (0, 1)])
            for odd in (0, 1)
        )
        return same, different

    if kind == "XOR":
        return reduce(either, inputs, (builder.gate(True, []), builder.gate(False, [])))
    is_and = kind != "OR"
    negation = builder.gate(not is_and, [off for off, _ in inputs])
    return negation, builder.gate(is_and, [on for _, on in inputs])


def bench_text(circuit: Circuit, names: list[str]) -> str:
    """The netlist of a circuit whose variables have these names."""
    for name in names:
        if not re.fullmatch(_NAME, name):
            raise SatisfitError(f"a netlist cannot hold the name {name!r}. Remove its spaces and ( ) , = #.")
    prefix = "g"
    while any(name.startswith(prefix) for name in names):
        prefix += "_"

    def spell(wire: Wire) -> str:
        if isinstance(wire, int):
            return f"{prefix}{wire + 1}"
        return names[wire.bit] if wire.value else f"{prefix}not_{names[wire.bit]}"

    negated = {w.bit for gate in circuit.gates for w in gate.inputs if isinstance(w, Literal) and not w.value}
    lines = [f"INPUT({name})" for name in names] + [f"OUTPUT({spell(circuit.size - 1)})"]
    lines += [f"{spell(Literal(bit, 0))} = NOT({names[bit]})" for bit in sorted(negated)]
    for number, (is_and, inputs) in enumerate(circuit.gates):
        lines.append(f"{spell(number)} = {'AND' if is_and else 'OR'}({', '.join(map(spell, inputs))})")
    return "\n".join(lines) + "\n"
