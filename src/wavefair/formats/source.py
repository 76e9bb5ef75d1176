"""A user's file as bytes or text, unpacked and within the size limits."""

import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, replacing
from wavefair.core.limits import MAX_FILE_BYTES, check_limit
from wavefair.core.progress import report

MAX_UNPACKED_BYTES = 256 * 2**20

TOO_DEEP = "it is nested past the limit of about 1,000 levels. Export a flat list of links."

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_log = logging.getLogger("wavefair")


class PlacedError(InputError):
    """A refusal whose message starts with the file's name."""


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name in front of every refusal that names no file."""
    try:
        yield
    except InputError as error:
        if isinstance(error, PlacedError) or str(error).startswith((f"{path}:", f"{path},")):
            raise
        raise PlacedError(f"{path}: {error}") from error


def line_error(path: FilePath, line: int, problem: str, noun: str = "line") -> InputError:
    return PlacedError(f"{path}, {noun} {line}: {problem}")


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


def check_archive(data: bytes) -> None:
    """Refuse a zip file that unpacks to too much."""
    from zipfile import ZipFile

    unpacked = sum(member.file_size for member in ZipFile(io.BytesIO(data)).infolist())
    check_limit("unpacked bytes", unpacked, MAX_UNPACKED_BYTES, "Split the file.")


def read_bytes(path: FilePath) -> bytes:
    """Return a file's content, unpacked if it is gzipped."""
    report("reading")
    with naming(path):
        try:
            check_limit("bytes", Path(path).stat().st_size, MAX_FILE_BYTES, "Split the file.")
            with Path(path).open("rb") as file:
                data = _at_most(file, MAX_FILE_BYTES, "bytes")  # a pipe has no size to check
            if data.startswith(b"\x1f\x8b"):
                data = _at_most(gzip.open(io.BytesIO(data)), MAX_UNPACKED_BYTES, "unpacked bytes")  # noqa: SIM115
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError("the gzip data is truncated or damaged. Copy it again.") from error
        except OSError as error:
            raise InputError(f"{error.strerror}. Give the path of a readable file.") from error
        if not data or data.isspace():
            raise InputError("the file is empty. Export it again.")
    return data


def decode(path: FilePath, data: bytes) -> str:
    """Return the text of UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte-order mark."""
    from charset_normalizer import from_bytes

    # Ids are not prose, so no reading is too messy; and Windows-1252 fits almost any bytes.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if best is None or "\0" in str(best):
        raise PlacedError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    if best.encoding == "cp1252" and not data.isascii():
        _log.info(
            "%s: read as Windows-1252. If names look wrong, save it as UTF-8.", Path(path).name
        )
    return str(best)


def read_text(path: FilePath) -> str:
    return decode(path, read_bytes(path))


@contextmanager
def writing_text(path: FilePath) -> Iterator[IO[str]]:
    """Open UTF-8 output that replaces `path` on success, gzipped if it ends in `.gz`."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        packed = str(path).lower().endswith(".gz")
        stream = gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file
        with io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as text:
            yield text


def _at_most(file: io.BufferedIOBase, limit: int, what: str) -> bytes:
    content = io.BytesIO()
    while piece := file.read(2**22):
        content.write(piece)
        check_limit(f"{what} or more", content.tell(), limit, "Split the file.")
    return content.getvalue()
