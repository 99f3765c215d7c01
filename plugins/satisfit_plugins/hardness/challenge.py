"""Toy instances as folders of files for outside solvers, and the judging of their answers."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from satisfit import SatisfitError, TooHardError, atomic_output, read_text, stream
from satisfit_plugins.hardness import writers
from satisfit_plugins.hardness.answers import read_answers
from satisfit_plugins.hardness.classes.instance import Instance
from satisfit_plugins.hardness.classes.monotone import Monotone2CNF
from satisfit_plugins.hardness.classes.thresholds import QuadraticThreshold, TwoHalfspaces
from satisfit_plugins.hardness.signatures.keys import LEAST_BITS, Key
from satisfit_plugins.hardness.signatures.scheme import Scheme, Signed
from satisfit_plugins.hardness.signatures.verifier import Verifier

MANIFEST = "challenge.json"
MOST_BITS = 128
MOST_SAMPLE_VALUES = 50_000_000
_USUAL_SAMPLES, _USUAL_SAMPLE_VALUES = 1000, 5_000_000
_VERSION = 1

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Answer:
    """One assignment, judged. `satisfies` has the value of each class's formula on these variables.

    `fresh` means that the message is in no sample, and `target` that it is the one which `target.cnf` fixes.
    """

    satisfies: dict[str, bool]
    signed: Signed | None
    verifies: bool
    fresh: bool
    target: bool

    @property
    def solves(self) -> bool:
        return self.verifies and all(self.satisfies.values())


@dataclass(frozen=True)
class Challenge:
    """What `challenge.json` holds. It is all public: there is no private key in it, and no seed."""

    verifier: Verifier
    target: int
    seen: frozenset[int]
    cloud: int | None

    def to_json(self) -> dict[str, Any]:
        scheme = self.verifier.scheme
        return {
            "version": _VERSION,
            "public_key": scheme.public_pem,
            "modulus": f"{scheme.modulus:x}",
            "hash": scheme.hash_name,
            "message_bits": scheme.message_bits,
            "variables": self.verifier.circuit.variables,
            "cloud": self.cloud,
            "target": self._hex(self.target),
            "seen": [self._hex(message) for message in sorted(self.seen)],
        }

    def _hex(self, message: int) -> str:
        return self.verifier.scheme.hex(Signed(message, 0))["message"]

    @classmethod
    def load(cls, folder: StrPath) -> "Challenge":
        """Open a challenge's folder, or its `challenge.json`."""
        path = Path(folder) / MANIFEST if Path(folder).is_dir() else Path(folder)
        text = read_text(path)
        try:
            data = json.loads(text)
            modulus, cloud = int(data["modulus"], 16), data["cloud"]
            known_size = 1 << LEAST_BITS - 1 <= modulus < 1 << MOST_BITS
            if data["version"] != _VERSION or not known_size:
                raise ValueError("its version or key size is unknown")
            if type(data["message_bits"]) is not int or not (cloud is None or type(cloud) is int):
                raise ValueError("a size is not a whole number")
            verifier = Verifier(Scheme(modulus, data["hash"], data["message_bits"]))
            if verifier.circuit.variables != data["variables"]:
                raise ValueError("its number of variables does not match its key")
            return cls(verifier, int(data["target"], 16), frozenset(int(m, 16) for m in data["seen"]), cloud)
        except (ValueError, KeyError, TypeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).split(". ")[0]
            raise SatisfitError(
                f"{path}: not a challenge: {cause}. Give a folder that `satisfit hardness export` wrote."
            ) from None

    def instances(self) -> list[Instance]:
        instances = [Instance(self.verifier, kind.name) for kind in (TwoHalfspaces, QuadraticThreshold)]
        if self.cloud is not None:
            instances.append(Instance(self.verifier, Monotone2CNF.name, cloud=self.cloud))
        return instances

    def judge(self, path: StrPath) -> list[Answer]:
        """Evaluate, decode and verify each assignment in a file. Its length tells which form it is for."""
        instances = self.instances()
        answers = []
        for row in read_answers(path, {instance.formula.n for instance in instances}):
            own = [instance for instance in instances if instance.formula.n == len(row)]
            satisfies = {instance.formula.name: bool(instance.formula([row])[0]) for instance in own}
            (signed,) = own[0].decode([row])
            message = signed.message if signed and self.verifier.scheme.verify(signed) else None
            fresh = message is not None and message not in self.seen
            answers.append(Answer(satisfies, signed, message is not None, fresh, message == self.target))
        return answers


def require_exportable(bits: int) -> None:
    if bits > MOST_BITS:
        raise TooHardError(
            f"a {bits:,}-bit instance is too large to write out. Use at most {MOST_BITS} bits."
        )


def export_challenge(
    folder: StrPath,
    key: Key,
    *,
    hash_name: str = "mini",
    message_bits: int | None = None,
    samples: int | None = None,
    cloud: int | None = None,
    seed: int | None = None,
    private_key: StrPath | None = None,
) -> Challenge:
    """Write a challenge into a new or empty folder. The seed chooses the messages, and is not recorded.

    `cloud` adds monotone 2-CNF, with clouds of that many variables. `private_key` is a new file, outside the
    folder, for the key. The samples are uniform on the signed messages other than the target.
    """
    folder = Path(folder)
    require_exportable(key.modulus.bit_length())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SatisfitError(f"{folder}: it exists, and is not an empty folder. Choose a new name.")
    if private_key is not None and Path(private_key).resolve().is_relative_to(folder.resolve()):
        raise SatisfitError(
            f"{private_key}: the key would be shared with the challenge. Put it outside {folder}."
        )
    scheme = Scheme(key.modulus, hash_name, message_bits)
    verifier, rng = Verifier(scheme), stream(seed, "challenge")
    width = verifier.circuit.variables if cloud is None else Monotone2CNF(verifier.circuit, cloud).n
    if samples is None:
        samples = min(_USUAL_SAMPLES, max(1, _USUAL_SAMPLE_VALUES // width))
    most = max(1, MOST_SAMPLE_VALUES // width)
    if not 1 <= samples <= most:
        raise TooHardError(f"cannot write {samples:,} samples. Use 1 to {most:,}.")

    target = scheme.random_message(rng)
    others = (message for _ in count() if (message := scheme.random_message(rng)) != target)
    pairs = [scheme.sign(key, message) for message in islice(others, samples)]
    challenge = Challenge(verifier, target, frozenset(pair.message for pair in pairs), cloud)
    files = _files(challenge, pairs)
    if cloud is not None:
        formula = Monotone2CNF(verifier.circuit, cloud)
        files["monotone.cnf"] = writers.monotone(formula, f"{scheme}; clouds of {cloud} variables")
        clouds = formula.embed(verifier.run(pairs), rng)
        files["monotone-samples.txt"] = writers.solutions(formula.explicit(clouds))

    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise SatisfitError(f"{folder}: cannot make it: {error.strerror}. Choose another path.") from None
    if private_key is not None:
        key.save(private_key)
    for name, lines in files.items():
        with atomic_output(folder / name) as output:
            output.writelines(f"{line}\n".encode() for line in lines)
    return challenge


def _files(challenge: Challenge, pairs: list[Signed]) -> dict[str, Iterable[str]]:
    verifier = challenge.verifier
    circuit, k = verifier.circuit, verifier.scheme.message_bits
    remark = (
        f"{verifier.scheme}; variables 1-{k} are the message and {k + 1}-{verifier.pair_bits} its signature"
    )
    files: dict[str, Iterable[str]] = {
        MANIFEST: [json.dumps(challenge.to_json(), indent=2)],
        "samples.txt": writers.solutions(verifier.run(pairs)),
        "verifier.cnf": writers.dimacs(circuit, writers.clauses(circuit), remark),
        "target.cnf": writers.dimacs(circuit, writers.clauses(circuit, challenge.target, k), remark),
        "equations.opb": writers.equations(circuit, remark),
        "polynomial.opb": writers.polynomial(circuit, remark),
    }
    if circuit.rows <= writers.MOST_DENSE_ROWS:
        files["halfspaces.opb"] = writers.halfspaces(circuit, remark)
    return files
