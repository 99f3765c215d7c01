"""Rules that a format cannot express. An export leaves them out, and says so."""

from collections.abc import Callable, Iterable, Iterator

from satisfit.base.errors import SatisfitError, TooHardError
from satisfit.conditions import Constraint
from satisfit.conditions.automata import Automaton


class NotExpressibleError(SatisfitError):
    """The message is the cause, as a phrase about the rule."""


OnOmission = Callable[[Constraint, NotExpressibleError], None]


def refuse(constraint: Constraint, cause: NotExpressibleError) -> None:
    raise cause


def each_coded(
    constraints: Iterable[Constraint], code: Callable[[Constraint], str], omit: OnOmission
) -> Iterator[str]:
    for constraint in constraints:
        try:
            yield code(constraint)
        except NotExpressibleError as cause:
            omit(constraint, cause)


def automaton_of(pattern: str) -> Automaton:
    try:
        return Automaton.of(pattern)
    except TooHardError as cause:
        raise NotExpressibleError(str(cause)) from None
