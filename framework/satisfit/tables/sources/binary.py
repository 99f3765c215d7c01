"""numpy's .npy, without pickles, and Parquet."""

import io
from dataclasses import replace
from tokenize import TokenError

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.tables.limits import check_size
from satisfit.tables.sheet import Sheet
from satisfit.tables.sources.arrow import from_arrow
from satisfit.tables.sources.values import from_array


def read_npy(source: str, content: bytes) -> Sheet:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, TokenError) as error:
        if "pickle" in str(error):
            raise SatisfitError(
                f"{source}: it holds Python objects, which are unsafe to load. Save numbers or strings."
            ) from None
        raise SatisfitError(f"{source}: the .npy file is damaged or cut short. Save it again.") from None
    return from_array(source, array)


def read_parquet(source: str, content: bytes) -> Sheet:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(content))
        check_size(source, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    except (pyarrow.ArrowException, OSError):
        raise SatisfitError(f"{source}: the Parquet file is damaged or cut short. Save it again.") from None
    return replace(from_arrow(source, table), content=table)
