"""Reaching a Dask cluster."""

from typing import Any

from satisfit.base.errors import SatisfitError

CONNECT_SECONDS = 10
"""A scheduler that is up answers at once, so a wrong address need not wait for Dask's 30 seconds."""


def dask_client(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise SatisfitError("--scheduler needs Dask. Install satisfit with its 'cluster' extra.") from None
    try:
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SatisfitError(
            f"no Dask scheduler answers at {scheduler}: {error}. Use the address that `dask scheduler` gave."
        ) from None
