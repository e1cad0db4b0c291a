"""Unpacking an uploaded archive. It is untrusted: only plain files come out, and only so many bytes."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from darebench_controller.service.task_sets import TooLarge
from darebench_core.errors import BadInput

MAX_UNPACKED_BYTES = 128 << 20
MAX_ENTRIES = 20_000
MAX_DEPTH = 40

_Member = tuple[str, int, IO[bytes] | None]  # name, mode, and content unless it is a folder
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")  # a tar file starts with a name, which may start with PK too
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,  # zipfile's word for encryption, and tarfile's for endless headers
)


def unpack(data: bytes, folder: Path) -> None:
    """A zip, tar or tar.gz file."""
    room = MAX_UNPACKED_BYTES
    try:
        members = _zipped(data) if data.startswith(_ZIP_STARTS) else _tarred(data)
        for count, (name, mode, content) in enumerate(members, 1):
            if count > MAX_ENTRIES:
                raise TooLarge(f"the archive has over {MAX_ENTRIES:,} entries", remedy="Split it.")
            path = _place(name, folder)
            if content is not None:
                room -= _write(path, name, _at_most(content, room), mode)
    except _DAMAGE as error:
        summary = str(error).partition("\n")[0][:100] or "it is cut short"
        cause = f"the body is not a readable zip, tar or tar.gz file ({summary})"
        raise BadInput(cause, remedy="Make one with: tar czf tasks.tar.gz -C FOLDER .") from None


def _at_most(content: IO[bytes] | gzip.GzipFile, room: int) -> bytes:
    if len(data := content.read(room + 1)) > room:
        raise TooLarge(f"the archive expands to over {MAX_UNPACKED_BYTES >> 20} MiB", remedy="Split it.")
    return data


def _tarred(data: bytes) -> Iterator[_Member]:
    # Inflated first, under the limit, because a tar file's headers can be as huge as its files.
    if data[:2] == b"\x1f\x8b":
        data = _at_most(gzip.GzipFile(fileobj=io.BytesIO(data)), MAX_UNPACKED_BYTES)
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for member in archive:
            if not (member.isreg() or member.isdir()):
                raise _not_plain(member.name)
            yield member.name, member.mode, archive.extractfile(member)


def _zipped(data: bytes) -> Iterator[_Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            mode = member.external_attr >> 16
            if stat.S_IFMT(mode) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise _not_plain(member.filename)
            # The other methods inflate a whole block at once, whatever size is asked for.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("only stored and deflated entries are read")
            yield member.filename, mode, None if member.filename.endswith("/") else archive.open(member)


def _not_plain(name: str) -> BadInput:
    return BadInput(f"{name[:200]!r} is a link or a special file", remedy="Put a plain copy in its place.")


def _place(name: str, folder: Path) -> Path:
    parts = name.replace("\\", "/").split("/")
    if name.startswith(("/", "\\")) or ".." in parts:
        raise BadInput(f"the path {name[:200]!r} leaves the archive", remedy="Pack relative paths only.")
    if len(parts) > MAX_DEPTH:
        raise BadInput(f"the path {name[:200]!r} is over {MAX_DEPTH} folders deep")
    return folder.joinpath(*parts)


def _write(path: Path, name: str, data: bytes, mode: int) -> int:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(data)
        path.chmod(0o700 if mode & stat.S_IXUSR else 0o600)
    except OSError as error:
        raise BadInput(f"{name[:200]!r} cannot be unpacked: {error.strerror}") from None
    return len(data)
