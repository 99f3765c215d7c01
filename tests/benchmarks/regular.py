"""Regular languages from 2,000 texts, and the patterns of keys on later values and on malformed ones."""

import string
import time
import uuid
from collections import Counter

import numpy as np
import pandas as pd
from harness import markdown, parser, wanted

import satisfit
from satisfit.conditions.patterns import matches
from satisfit_plugins.regular.machine import machine_of
from satisfit_plugins.regular.proposer import pattern_for

TEXTS, TARGETS, EARLIER, LATER = 2000, 40, 3000, 3000
PUBLIC = {
    "superstore": ["Order ID", "Customer ID", "Product ID", "Product Name", "City", "Customer Name"],
    "flights": ["tailnum", "dest"],
    "permits": ["case:concept:name", "concept:instance", "org:resource", "concept:name"],
}


def languages():
    """Random targets of 1,000 to 20,000 texts. One is found if its minimal automaton is."""
    targets = (satisfit.generate("regular", 4 + seed % 3, seed=seed) for seed in range(10_000))
    chosen = (target for target in targets if 1000 <= target.count() <= 20_000)
    outcomes = []
    for seed, target in zip(range(TARGETS), chosen, strict=False):
        rows, start = target.sample(TEXTS, seed=seed).tolist(), time.process_time()
        model = satisfit.learn(rows, "regular", seed=seed)
        right = machine_of(model.distribution.pattern) == machine_of(target.distribution.pattern)
        seconds, tv = time.process_time() - start, satisfit.distance(target, model, draws=5000, seed=0).tv
        outcomes.append((right, tv, seconds))
        if not right:
            print(f"{target.distribution.pattern} was learned as {model.distribution.pattern}")
    right, tv, seconds = np.array(outcomes).T
    row = [
        f"{right.sum():.0f} of {len(right)}",
        f"{np.median(tv):.3f}, {tv.max():.3f}",
        f"{np.median(seconds):.1f}",
    ]
    print(markdown(["Language and count exact", "TV: median, worst", "Median CPU seconds"], [row]))


def made_up(rng):
    """Each kind of key, as a function of its place in time."""

    def some(alphabet, count):
        return "".join(rng.choice(list(alphabet), count))

    capitals, digits = string.ascii_uppercase, string.digits
    return {
        "counter that gains a digit": lambda at: f"T-{6000 + at}",
        "padded counter": lambda at: f"INV{at:07}",
        "year and counter": lambda at: f"{2021 + at // 1500}/{at % 1500:05}",
        "date and letters": lambda at: (
            f"{np.datetime64('2024-01-01') + at // 20}".replace("-", "") + some(capitals, 3)
        ),
        "UUID": lambda at: str(uuid.UUID(bytes=rng.bytes(16), version=4)),
        "booking code": lambda at: some(capitals + digits, 6),
        "postcode with an optional part": lambda at: some(digits, 5) + f"-{some(digits, 4)}" * (at % 5 == 0),
        "licence plate": lambda at: f"{some(capitals, 2)}{some(digits, 2)} {some(capitals, 3)}",
        "three prefixes": lambda at: f"{rng.choice(['WEB', 'POS', 'B2B'])}-{some(digits, 8)}",
    }


def malformed(values, rng):
    """Cells that were cut short, pasted twice or beside other text, or overwritten."""
    slips = (
        lambda text: text[: rng.integers(1, len(text))],
        lambda text: text[rng.integers(1, len(text)) :],
        lambda text: text + rng.choice(["", " ", ", "]) + rng.choice(values),
        lambda text: rng.choice([f"see {text}", f"{text} (old)", f"{text}?"]),
        lambda text: rng.choice(["#REF!", "n/a", "unknown", "0", "1.2E+10", "not an id"]),
    )
    return [str(slips[at % len(slips)](rng.choice(values))) for at in range(2000)]


def judged(name, earlier, later):
    pattern = pattern_for(Counter(earlier), satisfit.Policy().most_exceptions(len(earlier)))
    if not pattern:
        return [name, "none", "", ""]
    wrong = malformed(np.array(later), np.random.default_rng(0))
    refused, caught = (1 - matches(pattern, cells).mean() for cells in (later, wrong))
    return [name, f"`{pattern}`".replace("|", "\\|"), f"{refused:.2%}", f"{caught:.1%}"]


def patterns(data):
    rows = []
    for name, make in made_up(np.random.default_rng(0)).items():
        keys = [make(at) for at in range(EARLIER + LATER)]
        rows.append(judged(name, keys[:EARLIER], keys[EARLIER:]))
    for table, names in PUBLIC.items() if data else ():
        parts = [pd.read_csv(f"{data}/batches/{table}.{own}.csv.gz", dtype=str) for own in ("past", "later")]
        rows += [
            judged(f"{table}: {name}", *(own[name].dropna().tolist() for own in parts)) for name in names
        ]
    print(markdown(["Column", "Pattern", "Later values refused", "Malformed ones caught"], rows))


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    if wanted("languages", options):
        languages()
    if wanted("patterns", options):
        patterns(options.data)
