"""Named functions, written `NAME:N` or `NAME:N,KEY=VALUE,...`."""

import inspect
import math
import re
from collections.abc import Callable

import numpy as np

from satisfit import Bits, Bools, Rng, SatisfitError, Schema, Space
from satisfit.expression import Literal
from satisfit_plugins.fourier.functions.circuit import Builder, Circuit, Gate, Wire
from satisfit_plugins.fourier.functions.function import BooleanFunction
from satisfit_plugins.fourier.polynomial import Polynomial
from satisfit_plugins.fourier.uncertainty import require_between

_LARGEST = 100_000
_ATTEMPTS = 100
_SHARED_INPUTS = 7


def parity(n: int, k: int | None = None) -> BooleanFunction:
    """The product of the first `k` variables, all by default: true where an even number of them are 0."""
    k = n if k is None else k
    require_between("k", k, 0, n)
    return BooleanFunction.of_concept(Polynomial(n, {tuple(range(k)): 1.0}), f"parity:{n},k={k}")


def majority(n: int) -> BooleanFunction:
    """True where more than half of the variables are set, so that a tie is false."""
    return BooleanFunction.of_callable(
        lambda rows: rows.sum(axis=1, dtype=np.int32) > n // 2, Schema.boolean(n), f"majority:{n}"
    )


def tribes(n: int, width: int | None = None) -> BooleanFunction:
    """The OR of `n // width` ANDs of disjoint runs of variables. The default width is the best balanced."""
    if width is None:
        width = min(range(1, n.bit_length() + 1), key=lambda w: abs((1 - 0.5**w) ** (n // w) - 0.5))
    require_between("width", width, 1, n)
    builder = Builder(n)
    output = builder.dnf(dict.fromkeys(range(at, at + width), 1) for at in range(0, n - width + 1, width))
    return BooleanFunction.of_circuit(builder.finish(output), f"tribes:{n},width={width}")


def dnf(n: int, terms: int = 8, width: int | None = None, seed: int = 0) -> BooleanFunction:
    """An OR of `terms` ANDs, each of `width` random literals, 4 by default."""
    width = min(4, n) if width is None else width
    require_between("width", width, 1, n)
    require_between("terms", terms, 1, _LARGEST)
    rng, builder = np.random.default_rng(seed), Builder(n)
    output = builder.gate(False, [builder.gate(True, _literals(n, width, rng)) for _ in range(terms)])
    label = f"dnf:{n},terms={terms},width={width},seed={seed}"
    return BooleanFunction.of_circuit(builder.finish(output), label)


def circuit(n: int, gates: int = 20, depth: int = 3, seed: int = 0) -> BooleanFunction:
    """A random layered circuit of exactly that size and depth, true on 30% to 70% of a sample of rows.

    Layers widen geometrically from an OR at the top. The gates of layer 2 share many of their inputs, and the
    bottom fan-in is adjusted until the circuit is balanced.
    """
    require_between("depth", depth, 2, 10)
    require_between("gates", gates, depth, _LARGEST)
    ratio = float(np.roots([1] * (depth - 1) + [1 - gates]).real.max())
    counts = [max(1, math.floor(ratio**layer + 0.3)) for layer in range(depth - 1)]
    counts.append(gates - sum(counts))
    rng, width = np.random.default_rng(seed), 3.0
    rows = Space.cube(n).draw(2000, rng)
    for attempt in range(_ATTEMPTS if counts[-1] > 0 else 0):
        drawn = _layers(n, counts, width, rng)
        if 0.33 <= (density := drawn(rows).mean()) <= 0.67:
            return BooleanFunction.of_circuit(drawn, f"circuit:{n},gates={gates},depth={depth},seed={seed}")
        # Wider ANDs at the bottom make the circuit rarer, and wider ORs commoner.
        wider = (density > 0.5) == drawn.gates[0].is_and
        width = min(n, max(1, width + (1 if wider else -1) / (1 + attempt / 4)))
    raise SatisfitError(
        f"found no balanced circuit of {gates} gates and depth {depth} on {n} variables. "
        "Ask for more variables or gates, or less depth."
    )


def _layers(n: int, counts: list[int], width: float, rng: Rng) -> Circuit:
    """`counts` gives the gates in each layer from the top, and `width` the mean bottom fan-in."""
    widths = np.minimum(n, (width + rng.random(counts[-1])).astype(int))
    gates = [Gate(len(counts) % 2 == 0, _literals(n, fan_in, rng)) for fan_in in widths]
    shared = min(_SHARED_INPUTS, counts[-1] // 2)
    for layer in reversed(range(len(counts) - 1)):
        below = range(len(gates) - counts[layer + 1], len(gates))
        for place in range(counts[layer]):
            extra = below.start + rng.choice(len(below), shared, replace=False)
            inputs = {*below[place :: counts[layer]], *extra.tolist()}
            gates.append(Gate(layer % 2 == 1, tuple(sorted(inputs))))
        shared = 1
    return Circuit(n, tuple(gates))


def _literals(n: int, width: int, rng: Rng) -> tuple[Wire, ...]:
    bits = np.sort(rng.choice(n, width, replace=False))
    return tuple(map(Literal, bits.tolist(), rng.integers(2, size=width).tolist()))


def prf(n: int, seed: int = 0) -> BooleanFunction:
    """One bit of the AES-128 CBC-MAC of the row: a pseudorandom function (Definition 2.8), if AES is one.

    The key comes from `seed`, so this is for experiments and protects nothing.
    """
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    cipher = Cipher(algorithms.AES(np.random.default_rng(seed).bytes(16)), modes.ECB())

    def evaluate(rows: Bits) -> Bools:
        packed, encryptor = np.packbits(rows, axis=1), cipher.encryptor()
        state = np.zeros((len(rows), 16), np.uint8)
        for start in range(0, packed.shape[1], 16):
            block = packed[:, start : start + 16]
            state[:, : block.shape[1]] ^= block
            state = np.frombuffer(bytearray(encryptor.update(state.tobytes())), np.uint8).reshape(-1, 16)
        return state[:, 0] % 2 == 1

    return BooleanFunction.of_callable(evaluate, Schema.boolean(n), f"prf:{n},seed={seed}")


FAMILIES: dict[str, Callable[..., BooleanFunction]] = {
    family.__name__: family for family in (parity, majority, tribes, dnf, circuit, prf)
}


def family_name(text: str) -> str | None:
    """The family that `text` starts with, if any."""
    name = text.partition(":")[0].strip().lower()
    return name if name in FAMILIES else None


def named(text: str, n: int | None = None) -> BooleanFunction:
    """Build `majority:21` or `dnf:100,terms=8,width=4`. `n` serves where the text gives no size."""
    name, _, rest = "".join(text.lower().split()).partition(":")
    keys = list(inspect.signature(FAMILIES[name]).parameters)
    options = {} if n is None else {"n": n}
    for place, item in enumerate(rest.split(",") if rest else []):
        match = re.fullmatch(r"(?:(\w+)=)?([0-9]{1,18})", item)
        key = match and (match[1] or ("n" if place == 0 else None))
        if not match or key not in keys:
            raise SatisfitError(
                f"{text!r}: cannot read {item!r}. Write {name}:N"
                + "".join(f"[,{key}={key.upper()}]" for key in keys[1:])
                + " with whole numbers."
            )
        options[key] = int(match[2])
    if "n" not in options:
        raise SatisfitError(f"{text!r} has no size. Give its number of variables, as in {name}:15.")
    require_between(f"the number of variables of {name}", options["n"], 1, _LARGEST)
    return FAMILIES[name](**options)
