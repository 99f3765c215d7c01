"""Regular languages: a class for one column of text, and patterns for the keys and codes of a table."""

from satisfit import DirectClass, Part, hookimpl


@hookimpl
def satisfit_direct_learners() -> list[DirectClass]:
    return [
        DirectClass(
            "regular",
            codec=f"{__name__}.distribution:Regular",
            learner=f"{__name__}.learner:learn_regular",
            random_target=f"{__name__}.learner:random_regular",
            texts=True,
            summary="a regular expression, for a table of one column of text",
        )
    ]


@hookimpl
def satisfit_proposers() -> list[Part]:
    summary = "the pattern that a key or a code matches"
    return [Part("patterns", f"{__name__}.proposer:propose_patterns", concept="*", summary=summary)]
