"""Telling a database from a single table. This imports nothing heavy, as every command asks."""

import gzip
import lzma
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from satisfit.base.errors import SatisfitError

Place = Literal["sqlite", "duckdb", "postgresql", "folder", "frames"]

DELIMITED = (".csv", ".tsv", ".tab")
TABLE_FILES = (*DELIMITED, ".parquet", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".arff")
_URL = re.compile(r"([A-Za-z][\w+.-]+)://(.*)", re.DOTALL)
_SUFFIXES: dict[str, Place] = {".sqlite": "sqlite", ".sqlite3": "sqlite", ".db": "sqlite"}
_SUFFIXES |= {".duckdb": "duckdb", ".ddb": "duckdb"}


def source_kind(data: object) -> Place | None:
    """What kind of database this is, or None if it is none. A file's content decides, not its name."""
    if isinstance(data, Mapping):
        tables = [hasattr(value, "columns") for value in data.values()]
        return "frames" if tables and all(tables) else None
    if not isinstance(data, str | os.PathLike):
        return None
    if url := _URL.fullmatch(os.fspath(data)):
        if url[1].partition("+")[0].lower() not in ("postgresql", "postgres"):
            raise SatisfitError(
                f"cannot open a {url[1]}:// URL. Give a postgresql:// URL, a SQLite or DuckDB file,"
                " or a folder of table files."
            )
        return "postgresql"
    if os.path.isdir(data):
        return "folder"
    head = b""
    if os.path.isfile(data):
        with suppress(OSError), open(data, "rb") as stream:
            head = stream.read(16)
    return "sqlite" if head == b"SQLite format 3\0" else "duckdb" if head[8:12] == b"DUCK" else None


def target_kind(target: str | os.PathLike[str]) -> Place:
    """Where drawn tables go: an existing database, or what the name says."""
    path = Path(target)
    if kind := source_kind(target) or _SUFFIXES.get(path.suffix.lower()):
        return kind
    if os.fspath(target).endswith(("/", os.sep)) or not (path.suffix or path.name == "-"):
        return "folder"
    raise SatisfitError(
        f"{target}: this model draws several tables. Give -o a .sqlite or .duckdb file, a folder/"
        " or a postgresql:// URL."
    )


def without_password(url: str) -> tuple[str, str | None]:
    """A server's URL as its driver takes it, and apart from it the password, so that no message holds it."""
    rest, password = url.partition("://")[2], None
    if found := re.fullmatch(r"([^:/?]*):(.*)@([^@]*)", rest, re.DOTALL):
        rest, password = f"{found[1]}@{found[3]}", unquote(found[2])
    if found := re.search(r"(?<=[?&])password=([^&]*)&?", rest):
        rest, password = rest.replace(found[0], "").rstrip("?&"), unquote(found[1])
    return f"postgresql://{rest}", password


@contextmanager
def passwords_withheld(arguments: Sequence[str]) -> Iterator[list[str]]:
    """A command line with no password for a message to repeat. The driver finds it in PGPASSWORD."""
    shown, before = list(arguments), os.environ.get("PGPASSWORD")
    for place, word in enumerate(arguments):
        if "://" in word and (url := without_password(word))[1] is not None:
            shown[place] = word.partition("://")[0] + url[0].removeprefix("postgresql")
            os.environ["PGPASSWORD"] = url[1]
    try:
        yield shown
    finally:
        os.environ.pop("PGPASSWORD", None)
        os.environ.update({} if before is None else {"PGPASSWORD": before})


def beginning(path: str | os.PathLike[str]) -> bytes:
    """Enough of a file, unpacked, to tell a model by. Nothing if it cannot be read: its reader says why."""
    opener: Any = {".gz": gzip.open, ".xz": lzma.open}.get(Path(path).suffix.lower(), open)
    if os.path.isfile(path):
        with suppress(OSError, EOFError, zlib.error, lzma.LZMAError), opener(path, "rb") as stream:
            return stream.read(100)
    return b""


def is_database_model(path: str | os.PathLike[str]) -> bool:
    return re.search(rb'"database": ?[{]', beginning(path)) is not None


def refuse(purpose: str, **options: object) -> None:
    """The first of these options that was given, as it serves another purpose."""
    for name in (name for name, value in options.items() if value is not None and value is not False):
        raise SatisfitError(f"--{name.replace('_', '-')} is for {purpose}. Leave it out.")
