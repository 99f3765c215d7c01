"""Drawing blocks on a Dask cluster, whose workers write them as Parquet parts."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from satisfit.base.cluster import dask_client
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.databases.access.writing import new_folder
from satisfit.databases.addresses import target_kind
from satisfit.databases.drawing.blocks import report_losses
from satisfit.databases.layout import Layout
from satisfit.rules.parts import Progress

Task = Callable[[Path, int], tuple[dict[str, int], dict[str, int]]]


def write_parts(
    task: Task, blocks: int, layout: Layout, target: StrPath, scheduler: str, progress: Progress
) -> None:
    """The scheduler hands a lost worker's blocks to the others, which draw the same rows."""
    if target_kind(target) != "folder":
        raise SatisfitError(
            "with --scheduler the workers write Parquet parts. Give -o a folder/ that they can reach."
        )
    lost, drawn = Counter[str](), Counter[str]()
    with new_folder(Path(target), layout) as draft, dask_client(scheduler) as client:
        import distributed

        shared = client.submit(_itself, [task], pure=False)
        futures = [
            client.submit(_run, shared, draft.resolve(), number, pure=False) for number in range(blocks)
        ]
        for done, future in enumerate(distributed.as_completed(futures, loop=client.loop), 1):
            try:
                missing, rows = future.result()
            except (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError) as error:
                raise SatisfitError(
                    f"the cluster at {scheduler} could not draw a block: {error}. Check that each worker has"
                    f" satisfit, and can write to {Path(target).resolve()}."
                ) from None
            lost.update(missing)
            drawn.update(rows)
            progress(f"drew {done:,} of {blocks:,} blocks")
        report_losses(lost, drawn)


def _itself(task: list[Task]) -> Task:
    """The model travels to the cluster once, not with every block."""
    return task[0]


def _run(task: Task, folder: Path, number: int) -> tuple[dict[str, int], dict[str, int]]:
    return task(folder, number)
