"""Fourier analysis and learning of Boolean functions. The names of `api` can be imported from here."""

import lazy_loader

from satisfit import Command, ConceptClass, Part, hookimpl

_ANY_SPACE = ("categorical", "weighted")
_API = (
    "BooleanFunction Circuit ExactSpectrum HeavyCoefficients Polynomial Predictor SampledSpectrum "
    "as_function heavy_coefficients learn_junta learn_km learn_low_degree learn_mansour spectrum "
    "walsh_hadamard"
)


# No __dir__: pluggy would import every name that it lists.
__getattr__, _, __all__ = lazy_loader.attach(__name__, submod_attrs={"api": _API.split()})


@hookimpl
def satisfit_commands() -> list[Command]:
    summary = "Spectra of Boolean functions, learners from labels or queries, and experiments."
    return [Command("fourier", f"{__name__}.cli:app", summary=summary)]


@hookimpl
def satisfit_concept_classes() -> list[ConceptClass]:
    return [
        ConceptClass(
            "polynomial",
            codec=f"{__name__}.polynomial:Polynomial",
            random_target=f"{__name__}.polynomial:random_polynomial",
            counter="polynomial-count",
            generator="polynomial-draws",
            summary="the sign of a sparse polynomial, as the Fourier learners predict it",
        )
    ]


@hookimpl
def satisfit_counters() -> list[Part]:
    target, summary = f"{__name__}.counting:count", "exact up to 26 variables, sampled beyond"
    return [Part("polynomial-count", target, concept="polynomial", spaces=_ANY_SPACE, summary=summary)]


@hookimpl
def satisfit_generators() -> list[Part]:
    target, summary = f"{__name__}.counting:generator", "from the truth table, or by rejection"
    return [Part("polynomial-draws", target, concept="polynomial", spaces=_ANY_SPACE, summary=summary)]


@hookimpl
def satisfit_sq_learners() -> list[Part]:
    target = f"{__name__}.learning.low_degree:sq_learner"
    summary = "regression on the characters of low degree"
    return [Part("low-degree", target, concept="*", spaces=_ANY_SPACE, summary=summary)]
