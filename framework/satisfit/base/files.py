"""Reading and writing files so that a failure gives one clear message and loses nothing."""

import errno
import gzip
import io
import lzma
import os
import shutil
import signal
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO

from satisfit.base.errors import SatisfitError, TooHardError

StrPath = str | os.PathLike[str]
MAX_BYTES = 2_000_000_000
"""Of a file, after decompression."""
_PACKERS: dict[str, Any] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}


def plain_suffix(path: StrPath) -> str:
    """The suffix in lower case, or the one before `.gz` or `.xz`."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in _PACKERS else name.suffix


def source_name(path: StrPath) -> str:
    """What a message calls it."""
    return "stdin" if str(path) == "-" else os.fspath(path)


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise TooHardError(
            f"{source}: over the limit of {MAX_BYTES / 1e9:g} GB. Use less, such as a sample of its rows."
        )


def read_bytes(path: StrPath) -> bytes:
    """The content of a file, which may be compressed by gzip or xz. `-` is stdin."""
    source, piped = source_name(path), str(path) == "-"
    try:
        with nullcontext(sys.stdin.buffer) if piped else open(path, "rb") as stream:
            check_bytes(source, size := 0 if piped else os.path.getsize(path))
            content = stream.read() if size else _read_to_end(source, stream)
        if content.startswith((b"\x1f\x8b", b"\xfd7zXZ")):
            return _read_to_end(source, (gzip if content[0] == 0x1F else lzma).open(io.BytesIO(content)))
    except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError):
        raise SatisfitError(
            f"{source}: its compressed data is damaged or cut short. Copy it again."
        ) from None
    except OSError as error:
        raise SatisfitError(f"{source}: cannot read it: {error.strerror}. Check the path.") from None
    return content


def _read_to_end(source: str, stream: IO[bytes]) -> bytes:
    """A stream of unknown length is refused as soon as it passes the limit."""
    content = io.BytesIO()
    while block := stream.read(1 << 22):
        content.write(block)
        check_bytes(source, content.tell())
    return content.getvalue()


def read_text(path: StrPath, errors: str = "strict") -> str:
    """`read_bytes` as UTF-8, with `\\n` line ends and no byte order mark. `errors` is `bytes.decode`'s."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SatisfitError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


@contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """A binary stream that replaces `path` only if the block succeeds. `-` is stdout."""
    if str(path) == "-":
        with while_stdout_is_read():
            sys.stdout.flush()
            yield sys.stdout.buffer
        return
    with _writing(path):
        if _is_stream(Path(path)):
            with open(path, "wb") as stream:
                yield stream
            return
        with _draft_of(Path(path).resolve()) as draft:
            with draft.open("wb") as stream:
                yield stream
            draft.replace(Path(path).resolve())


def require_writable(path: StrPath) -> None:
    """Raise now what `atomic_output` would raise on opening `path`."""
    with _writing(path):
        if str(path) != "-" and not _is_stream(Path(path)):
            with _draft_of(Path(path).resolve()):
                pass


def _is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


@contextmanager
def _writing(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SatisfitError(f"{path}: cannot write it: {error.strerror}. Choose another path.") from None


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """An empty file beside the target, with its permissions, which is gone after the block."""
    # Renaming would replace a read-only file, since only its folder's permissions count.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "the file is read-only")
    draft = target.with_name(f".{os.urandom(16).hex()}.tmp")
    with _unwinding_on_signals():
        try:
            draft.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
        finally:
            if draft.exists():
                draft.unlink()


@contextmanager
def while_stdout_is_read() -> Iterator[None]:
    """A block that ends quietly if the reader of stdout, such as `head`, has had enough."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        _abandon_stdout()
        if not isinstance(error, BrokenPipeError):
            raise SatisfitError(f"stdout: cannot write it: {error.strerror}. Send it elsewhere.") from None


def _abandon_stdout() -> None:
    """Python would try again to write what is left as it exits, and change the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A signal that would end the process at once ends it after the block has cleaned up."""
    caught: list[int] = []

    def unwind(number: int, frame: object) -> None:
        caught.append(number)
        raise SystemExit(128 + number)

    main = threading.current_thread() is threading.main_thread()
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if main and hasattr(signal, name)]
    endings = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
    for number in endings:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in endings:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])


@contextmanager
def packed_output(path: StrPath) -> Iterator[Any]:
    """`atomic_output`, compressed if the name ends in `.gz` or `.xz`."""
    with (
        atomic_output(path) as stream,
        _PACKERS.get(Path(path).suffix.lower(), nullcontext)(stream) as packed,
    ):
        yield packed


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text to `packed_output`, all of it or none."""
    with packed_output(path) as stream:
        stream.write(text.encode())


def plot_format(path: StrPath) -> str:
    """The picture format that the suffix names."""
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in ("png", "svg", "pdf"):
        raise SatisfitError(f"{path}: a plot is a .png, .svg or .pdf file. Change the extension.")
    return suffix
