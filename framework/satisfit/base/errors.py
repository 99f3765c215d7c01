"""The errors that a user can fix. The command line prints each as one message and exits with 2."""


class SatisfitError(ValueError):
    """Bad input or usage. The message says what was found, what was needed and what to do next."""

    @property
    def cause(self) -> str:
        """The message without its advice, which is for a user who asked for that very job."""
        return str(self).partition(". ")[0]


class EmptySetError(SatisfitError):
    """A draw was asked of a set that has no rows."""


class TooHardError(SatisfitError):
    """The job is past a stated limit of a part. `--class auto` drops the class and tries the others."""


def require_accuracy(epsilon: float, delta: float) -> None:
    for name, value in (("epsilon", epsilon), ("delta", delta)):
        if not 0 < value < 1:
            raise SatisfitError(f"{name} is {value}; it must lie strictly between 0 and 1, such as 0.05.")
