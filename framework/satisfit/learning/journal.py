"""What a run has to tell beyond its model: what it left out, and what became of each offer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.conditions import Condition, Constraint, columns_of
from satisfit.distributions.distribution import Distribution
from satisfit.learning.constraints.offers import Offer
from satisfit.rules.proposers import Contrast, Proposer, Revision, failure_of

_MOST_OFFERS = 200
"""Of one proposer to the classes' own searches, which may get thousands."""


@dataclass
class Journal:
    notes: list[str] = field(default_factory=list)
    _offered: dict[str, dict[Condition, Constraint]] = field(default_factory=dict)

    def recording(self, proposers: Mapping[str, Proposer]) -> dict[str, Proposer]:
        """The same proposers, for the classes that grow a rule of their own from offers."""
        return {name: partial(self._record, name, propose) for name, propose in proposers.items()}

    def _record(self, name: str, propose: Proposer, contrast: Contrast) -> Iterator[Constraint | Revision]:
        offered, earlier = self._offered.setdefault(name, {}), len(contrast.notes)
        try:
            for offer in propose(contrast):
                for new in offer.new if isinstance(offer, Revision) else (offer,):
                    if len(offered) < _MOST_OFFERS and not contrast.quick:
                        offered[new.condition] = replace(new, kind=name)
                yield offer
        except Exception as error:
            self.notes.append(failure_of(name, error))
            raise
        skipped = [] if contrast.quick else contrast.notes[earlier:]
        self.notes += [f"the proposer '{name}' skipped {what}" for what in skipped]

    def outcomes(
        self, offers: Sequence[Offer], distribution: Distribution, checks: Sequence[Constraint]
    ) -> list[dict[str, Any]]:
        """Each offer's `proposer`, `constraint`, `evidence`, `exceptions`, `length`, `outcome` and `why`."""
        known = {offer.condition for offer in offers if not offer.dropped}
        later = [
            each
            for offered in self._offered.values()
            for each in offered.values()
            if each.condition not in known
        ]
        # A direct learner's own search also sees free parts, such as groups, which are no columns.
        later = [each for each in later if distribution.schema.places.keys() >= {*columns_of(each.condition)}]
        stated = {each.condition: each for each in checks}
        with suppress(SatisfitError):
            stated |= {each.condition: each for each in (distribution.statements() if known or later else ())}
        entries = [*map(replace, offers), *(Offer(stated.get(each.condition, each)) for each in later)]
        for place, entry in enumerate(entries):
            if not entry.dropped and entry.condition not in stated:
                own = "the class that won has a rule of its own"
                entry.drop(own if place < len(offers) else f"it did not pay for its length, or {own}")
            elif place >= len(offers):
                entry.why = "its gain in likelihood beats its length"
        return [entry.to_json(distribution.schema) for entry in entries]
