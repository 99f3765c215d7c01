"""A density for everyday tables: one column after another, each given the earlier ones."""

from satisfit import DirectClass, hookimpl


@hookimpl
def satisfit_direct_learners() -> list[DirectClass]:
    return [
        DirectClass(
            "cascade",
            codec=f"{__name__}.distribution:Cascade",
            learner=f"{__name__}.learning.learner:learn_cascade",
            random_target=f"{__name__}.learning.learner:random_cascade",
            conditional=True,
            summary="each column given the earlier ones, for tables of numbers, dates and labels",
        )
    ]
