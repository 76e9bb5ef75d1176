"""A user's file as bytes or text, unpacked and within the size limits."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, replacing
from wavefair.core.limits import MAX_FILE_BYTES, check_limit
from wavefair.core.progress import report
from wavefair.formats.notes import note

MAX_UNPACKED_BYTES = 256 * 2**20  # a small packed file must not fill the memory
TOO_DEEP = "it is nested past the limit of about 1,000 levels. Export a flat list of links."

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_LEVEL = 6  # the gzip program's default; Python's 9 is slower
_PIECE_BYTES = 2**22  # so reading stops soon after a limit is passed


class RowError(InputError):
    """A refusal that starts with its row or line."""


class _NamedError(InputError):
    """A refusal that starts with its file."""


@dataclass(frozen=True)
class Held:
    """A path with its content, for a second look at what may have been a pipe."""

    path: FilePath
    data: bytes

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name in front of every refusal that names no file."""
    try:
        yield
    except _NamedError:
        raise
    except InputError as error:
        joint = "," if isinstance(error, RowError) else ":"
        raise _NamedError(f"{path}{joint} {error}") from error


@contextmanager
def damaged(expected: str) -> Iterator[None]:
    """Refuse a file that a library cannot parse. Libraries raise any kind of error for one."""
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except Exception as error:
        raise InputError(
            f"it is not {expected} ({str(error)[:200]}). Export it again if it is truncated."
        ) from error


@contextmanager
def opened(path: FilePath, limit: int = MAX_FILE_BYTES) -> Iterator[IO[bytes]]:
    """Yield a file's content, unpacked if it is gzipped."""
    report("reading")
    try:
        with io.BytesIO(path.data) if isinstance(path, Held) else Path(path).open("rb") as given:
            file = given if given.seekable() else _at_most(given, limit, "bytes")
            check_limit("bytes", file.seek(0, io.SEEK_END), limit, "Split the file.")
            file.seek(0)
            is_packed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
            file.seek(0)
            if is_packed:
                file = _at_most(gzip.GzipFile(fileobj=file), MAX_UNPACKED_BYTES, "unpacked bytes")
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError("the gzip data is truncated or damaged. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a readable file.") from error


def read_bytes(path: FilePath) -> bytes:
    with naming(path), opened(path) as file:
        data = _at_most(file, MAX_FILE_BYTES, "bytes").getvalue()  # a device may never end
        if not data or data.isspace():
            raise InputError("the file is empty. Export it again.")
    return data


def decode(data: bytes) -> str:
    """Return the text of UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte-order mark."""
    from charset_normalizer import from_bytes

    # Ids are not prose, so no reading is too messy; and Windows-1252 fits almost any bytes.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if best is None or "\0" in str(best):
        raise InputError("this is not text in a known encoding. Save it as UTF-8.")
    if best.encoding == "cp1252" and not data.isascii():
        note("Read as Windows-1252. If names look wrong, save it as UTF-8.")
    return str(best)


@contextmanager
def writing_text(path: FilePath) -> Iterator[IO[str]]:
    """Open UTF-8 output that replaces `path` on success, gzipped if it ends in `.gz`."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        is_packed = str(path).lower().endswith(".gz")
        stream = gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) if is_packed else file
        with io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as text:
            yield text


def _at_most(file: IO[bytes] | gzip.GzipFile, limit: int, what: str) -> io.BytesIO:
    content = io.BytesIO()
    while piece := file.read(_PIECE_BYTES):
        content.write(piece)
        check_limit(f"{what} or more", content.tell(), limit, "Split the file.")
    content.seek(0)
    return content
