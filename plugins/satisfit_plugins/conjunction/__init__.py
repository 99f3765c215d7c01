"""The counter and the generator of any conjunction."""

from satisfit import Part, hookimpl


def _part(target: str, summary: str) -> list[Part]:
    code, spaces = f"{__name__}.parts:{target}", ("categorical", "weighted")
    return [Part("conjunction", code, concept="conjunction", spaces=spaces, summary=summary)]


@hookimpl
def satisfit_counters() -> list[Part]:
    return _part("count", "exact where it compiles, else tilted draws with a bound, else a Markov chain")


@hookimpl
def satisfit_generators() -> list[Part]:
    return _part("generate", "exactly uniform, unless it warns that it used a Markov chain")
