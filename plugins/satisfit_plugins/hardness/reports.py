"""What the commands print: each function gives a result as JSON data and as text."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from satisfit import aligned
from satisfit_plugins.hardness.challenge import MANIFEST, Answer, Challenge
from satisfit_plugins.hardness.classes.instance import CLASSES
from satisfit_plugins.hardness.demo import Demo
from satisfit_plugins.hardness.reduction import Entry, Reduction
from satisfit_plugins.hardness.sweep import Sweep
from satisfit_plugins.hardness.writers import MOST_DENSE_ROWS

Report = tuple[dict[str, Any], str]

_NO_PROOF = "Failed attacks prove nothing: the theorem assumes that forging is hard."
_SCORE_HEADER = ["satisfying", "verifying", "fresh message"]
_LISTED_ANSWERS = 10
_FILES = {
    MANIFEST: "the public key, the target message and the samples' messages",
    "samples.txt": "satisfying assignments, one to a line",
    "verifier.cnf": "DIMACS; one solution for each message",
    "target.cnf": "the same with a fresh message fixed; one solution",
    "equations.opb": "the system Ax = b",
    "halfspaces.opb": "the intersection of two halfspaces",
    "polynomial.opb": "the degree-2 threshold function",
    "monotone.cnf": "the monotone 2-CNF formula",
    "monotone-samples.txt": "its full assignments for the samples' messages",
}


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def _table(lines: Sequence[Sequence[str]]) -> str:
    return textwrap.indent(aligned(lines), "   ")


def _counts(entry: Entry) -> list[str]:
    score = entry.score
    counts = (score.satisfying, score.verifying, score.fresh) if score else (None,) * 3
    name = f"{entry.role}: {entry.name}" if entry.role in ("learner", "control") else entry.name
    return [name, *("-" if count is None else f"{count:,}" for count in counts)]


def _reduction_data(result: Reduction) -> dict[str, Any]:
    formula, scheme = result.instance.formula, result.instance.scheme
    return {
        "class": formula.name,
        "bits": scheme.bits,
        "hash": scheme.hash_name,
        "message_bits": scheme.message_bits,
        "variables": formula.n,
        "samples": result.samples,
        "draws": result.draws,
        "seed": result.seed,
        "entries": [asdict(entry) | {"outcome": entry.outcome} for entry in result.entries],
    }


def reduction(result: Reduction) -> Report:
    formula, scheme = result.instance.formula, result.instance.scheme
    table = [["generator", *_SCORE_HEADER, "TV at least", "outcome"]]
    data = _reduction_data(result)
    for entry, record in zip(result.entries, data["entries"], strict=True):
        record["tv_at_least"] = tv = result.tv_at_least(entry)
        bound = "-" if tv is None else f"{math.floor(100 * tv) / 100:.2f}"
        table.append([*_counts(entry), bound, entry.outcome + (f" ({entry.note})" if entry.note else "")])
    lines = [
        f"The verifier ({scheme}) as {formula.title} on {formula.n:,} variables.",
        f"Each generator saw {result.samples:,} samples and drew {result.draws:,} (seed {result.seed}).",
        "",
        _table(table),
        "",
    ]
    if forgers := [entry.name for entry in result.entries if entry.outcome == "forged"]:
        lines.append(f"Really forged: {'; '.join(forgers)}. This instance is not secure.")
    if scheme.bits <= 16:
        lines.append(f"At this size, chance alone can forge about 1 time in {1 << scheme.bits - 1:,}.")
    if any(entry.score is None for entry in result.entries):
        lines.append("A generator that was not run has not been beaten.")
    if any(entry.outcome == "failed" for entry in result.entries):
        lines.append("Where a control failed, that generator's failure to forge shows nothing.")
    return data, "\n".join([*lines, _NO_PROOF])


def demo(result: Demo) -> Report:
    scheme, circuit = result.verifier.scheme, result.verifier.circuit
    toy, found = result.reduction, result.recognition
    log2_density = scheme.message_bits - circuit.variables
    data = {
        "bits": scheme.bits,
        "standard": scheme.standard,
        "public_key": scheme.public_pem,
        "decoded": [{"class": each.hard_class, **scheme.hex(each.signed)} for each in result.exhibits],
        "rows": circuit.rows,
        "classes": [
            {"class": each.hard_class}
            | {name: getattr(each, name) for name in ("variables", "eta", "satisfies", "verifies")}
            for each in result.exhibits
        ],
        "reduction": _reduction_data(toy),
        "recognition": asdict(found),
        "log2_density": log2_density,
    }
    judge = "cryptography verifies" if scheme.standard else "verifies"
    exhibits = [["class", "variables", "sample satisfies", judge]]
    for each in result.exhibits:
        title = CLASSES[each.hard_class].title
        exhibits.append([title, f"{each.variables:,}", _yes(each.satisfies), _yes(each.verifies)])
    lines = [
        "Theorem 1.5: whoever learns to sample these formulas can forge signatures.",
        "",
        f"1. A signature verifier ({scheme}) as a formula",
        _table(exhibits),
        f"2. {toy.draws} draws after {toy.samples} samples ({toy.instance.scheme})",
        _table([["generator", *_SCORE_HEADER], *map(_counts, toy.entries)]),
        f"3. Only generating is hard. On a tiny key, the affine hull of {found.samples:,} samples",
        f"   recognises {found.solutions_accepted} of {found.solutions} further solutions, and accepts "
        f"{found.near_misses_accepted} with a bit flipped.",
        f'   Additive error is free: "false" errs on 2^{log2_density} of the halfspaces\' cube.',
        "",
        _NO_PROOF,
        "To enter the installed learners, run: satisfit hardness reduce",
    ]
    return data, "\n".join(lines)


def sweep(result: Sweep) -> Report:
    def cell(method: str, bits: int) -> str:
        times, median = result.seconds(method, bits), result.median(method, bits)
        if not times:
            return "not tried"
        late = f" ({times.count(None)}/{len(times)} timed out)" if None in times else ""
        return (f"> {result.timeout:g}" if median is None else f"{median:.2g}") + late

    table = [["bits", *result.methods]]
    table += [[str(bits), *(cell(method, bits) for method in result.methods)] for bits in result.sizes]
    lines = [
        f"Median CPU seconds to sign a given message without the key (seed {result.seed}).",
        "",
        _table(table),
        "",
        "A method is not tried past a size at which it always timed out. Far better factoring methods exist.",
    ]
    return asdict(result), "\n".join(lines)


def exported(challenge: Challenge, folder: Path, private_key: Path | None) -> Report:
    files = {name: about for name, about in _FILES.items() if (folder / name).exists()}
    data = challenge.to_json() | {"files": list(files), "private_key_file": private_key and str(private_key)}
    del data["seen"]
    lines = [
        f"Wrote {folder}: {challenge.verifier.scheme}, {data['variables']:,} variables.",
        _table(list(files.items())),
    ]
    if "halfspaces.opb" not in files:
        lines.append(
            f"halfspaces.opb is left out: its weights are written for at most {MOST_DENSE_ROWS:,} rows."
        )
    if challenge.cloud is not None:
        eta = challenge.instances()[-1].formula.eta
        lines.append(
            f"At most a share {eta:.2g} of the monotone formula's solutions do not decode."
            if eta < 1
            else "These clouds are too narrow to promise that most monotone solutions decode."
        )
    lines.append(f"The private key is in {private_key}." if private_key else "No private key was written.")
    lines.append(f"To judge a solver's answer, run: satisfit hardness decode {folder} ANSWER")
    return data, "\n".join(lines)


def decoded(challenge: Challenge, answers: Sequence[Answer]) -> Report:
    scheme = challenge.verifier.scheme
    records = []
    table = [["message", "signature", "satisfies", "verifies", "fresh message", "the target"]]
    for answer in answers:
        pair = scheme.hex(answer.signed) if answer.signed else dict.fromkeys(("message", "signature"))
        flags = {"verifies": answer.verifies, "fresh": answer.fresh, "target": answer.target}
        records.append({**pair, "satisfies": answer.satisfies, **flags})
        shown = [text or "(none)" for text in pair.values()]
        table.append([*shown, *map(_yes, [all(answer.satisfies.values()), *flags.values()])])
    solving = [answer for answer in answers if answer.solves]
    forged = sum(answer.fresh for answer in solving)
    lines = [
        f"{len(solving):,} of {len(answers):,} assignments satisfy the formula and hold a valid signature; "
        f"{forged:,} of those {'is a forgery' if forged == 1 else 'are forgeries'}.",
        _table(table[: _LISTED_ANSWERS + 1]),
    ]
    if len(answers) > _LISTED_ANSWERS:
        lines.append(f"   and {len(answers) - _LISTED_ANSWERS:,} more; --json lists them all.")
    data = {"public_key": scheme.public_pem, "valid": len(solving), "forged": forged, "decoded": records}
    return data, "\n".join(lines)
