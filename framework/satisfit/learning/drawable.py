"""Giving up the learned constraints that no class could keep in its draws, so that there is still a model."""

from dataclasses import replace

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.conditions import holds
from satisfit.data.table import Table
from satisfit.learning.constraints import Findings
from satisfit.learning.constraints.shuffling import Shuffler, equality_of
from satisfit.learning.direct import obeying
from satisfit.learning.substitutions import choose_recoding

_DRAWS, _LEAST_SHARE = 2000, 0.02
"""Four times the share that drawing by rejection needs, as these draws are only a rough stand-in."""


def drawable(findings: Findings, rows: Table, rng: Rng) -> Findings:
    """With the constraints that independent columns break most as tendencies, until enough keep the rest."""
    while len(valid := obeying(rows, binding := list(findings.binding))):
        recoding = choose_recoding([*binding, *findings.tendencies(rows.schema)], valid)
        draws = recoding.expand(Shuffler(recoding.reduce(valid), rng).draw((), _DRAWS), rng)
        kept = {each: holds(each.condition, draws) for each in binding if each.kind}
        # Real values meet an equality by luck far more often than a density's do.
        missed = [each for each in kept if equality_of(each.condition) and kept[each].mean() < 1 / 2]
        if not missed and (not kept or np.all(list(kept.values()), axis=0).mean() >= _LEAST_SHARE):
            break
        worst = min(missed or kept, key=lambda each: kept[each].sum())
        for offer in (own for own in findings.offers if own.condition == worst.condition):
            offer.demote("tendency", "no class could keep it in its draws")
        note = f"no class could keep this in its draws, so it is only a tendency: {worst.text(rows.schema)}"
        findings = replace(
            findings,
            binding=tuple(each for each in binding if each is not worst),
            checks=(*findings.checks, replace(worst, standing="tendency")),
            notes=(*findings.notes, note),
        )
    return findings
