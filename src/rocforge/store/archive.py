"""The .tar.zst of a package or a cache entry: one folder, which starts with a list of its files.

Its bytes depend on the files' names, contents and executable bits, and on the version of zstd.
The list has every file's hash, so a signature of the list covers the whole archive. The signature
is a comment at the start of the tar file, which a reader that knows nothing of it passes over.
"""

import contextlib
import hashlib
import io
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
import zstandard

from rocforge.core import host
from rocforge.core.errors import BuildError
from rocforge.core.steps import Step
from rocforge.store import contents as listing
from rocforge.store import inventory, trees
from rocforge.store.contents import ArchiveError, Contents
from rocforge.store.kinds import Entry, Kind
from rocforge.store.store import Store

SUFFIX = ".tar.zst"

_LEVEL = 3
_TIME = 946_684_800  # tar warns about a time of 0
_BLOCK = 1 << 20
_MODES = {"file": 0o444, "program": 0o555, "link": 0o777}

Sign = Callable[[bytes], str]  # gives the signature of a list, or an empty text for none
Verify = Callable[[bytes, str], None]  # raises unless a list with this signature may be used


def pack(
    step: Step,
    store: Store,
    entry: Entry,
    root: Path,
    top: str,
    out: IO[bytes],
    jobs: int,
    sign: Sign | None = None,
) -> Contents:
    """Writes `root` to `out`, as the folder `top`.

    A stored entry is first read in full, as its damage must not reach other machines.
    """
    if root == store.path(*entry) and (damage := store.damage(*entry, thorough=True)):
        raise BuildError(f"{root} is damaged: {damage}", "run the command again to replace it")
    contents = listing.describe(root, *entry, store.inventories)
    try:
        write(step, root, contents, top, out, jobs, sign)
    except ArchiveError as error:
        raise BuildError(f"cannot pack {root}: {error}", "make the link relative") from None
    return contents


def write(
    step: Step,
    root: Path,
    contents: Contents,
    top: str,
    out: IO[bytes],
    jobs: int,
    sign: Sign | None = None,
) -> None:
    _require_links_inside(root, contents)
    # With one worker or more, zstd cuts the input into the same pieces.
    compressor = zstandard.ZstdCompressor(_LEVEL, write_checksum=True, threads=max(jobs, 1))
    folders = {str(folder) for name in contents.files for folder in PurePosixPath(name).parents}
    with compressor.stream_writer(out, closefd=False) as stream:

        def add(name: str, mode: int, size: int = 0, kind: bytes = b"0", target: str = "") -> None:
            member = tarfile.TarInfo(f"{top}/{name}")
            member.mode, member.size, member.mtime = mode, size, _TIME
            member.type, member.linkname = kind, target
            stream.write(member.tobuf(tarfile.GNU_FORMAT, "utf-8"))

        def add_file(name: str, mode: int, size: int, file: IO[bytes]) -> None:
            add(name, mode, size)
            while block := file.read(_BLOCK):
                stream.write(block)
            stream.write(bytes(-size % tarfile.BLOCKSIZE))

        index = msgspec.json.encode(contents)
        if sign and (signature := sign(index)):
            stream.write(tarfile.TarInfo.create_pax_global_header({"comment": signature}))
        add_file(listing.NAME, _MODES["file"], len(index), io.BytesIO(index))
        for folder in sorted(folders - {"."}):
            add(folder, 0o755, kind=tarfile.DIRTYPE)
        advance = _counter(step, contents)
        for name, file in contents.files.items():
            if file.mode == "link":
                add(name, _MODES["link"], kind=tarfile.SYMTYPE, target=file.content)
            else:
                with (root / name).open("rb") as opened:
                    add_file(name, _MODES[file.mode], file.size, opened)
            advance(file.size)
        stream.write(bytes(2 * tarfile.BLOCKSIZE))


def read(
    step: Step, source: IO[bytes], kind: Kind, key: str, root: Path, verify: Verify
) -> inventory.Files:
    """Unpacks into an empty folder, checking each file as it comes, and returns the inventory."""
    with _opened(source) as (tar, stream):
        contents = _read_list(tar, stream, verify)
        if (contents.kind, contents.key) != (kind, key):
            raise ArchiveError(f"it holds {contents.kind}/{contents.key} instead")
        contents.require_fit_host()
        host.require_disk(root, contents.size)
        _read_files(tar, stream, contents, root, _counter(step, contents))
        stream.read(_BLOCK)  # up to zstd's checksum, which covers the list too
    # Links come last, so that nothing can be written through one.
    for name, file in contents.files.items():
        if file.mode == "link":
            trees.vacate(root / name).symlink_to(file.content or ".")
        file.time = (root / name).lstat().st_mtime_ns
    _require_links_inside(root, contents)
    return contents.files


def read_list(source: IO[bytes], verify: Verify) -> Contents:
    """Reads no further than the list of contents."""
    with _opened(source) as (tar, stream):
        return _read_list(tar, stream, verify)


@contextlib.contextmanager
def _opened(source: IO[bytes]) -> Iterator[tuple[tarfile.TarFile, IO[bytes]]]:
    stream = zstandard.ZstdDecompressor().stream_reader(source, _BLOCK, closefd=False)
    try:
        with tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as tar:
            yield tar, stream
    except (zstandard.ZstdError, tarfile.TarError) as error:
        raise ArchiveError(f"it is corrupt or cut short ({error})") from None


def _read_list(tar: tarfile.TarFile, stream: IO[bytes], verify: Verify) -> Contents:
    first = tar.next()
    if not (first and first.name.endswith(listing.NAME) and 0 < first.size < listing.MAX_BYTES):
        raise ArchiveError("it does not start with a list of its contents")
    index = stream.read(first.size)
    verify(index, first.pax_headers.get("comment", ""))
    return listing.decode(index)


def _read_files(
    tar: tarfile.TarFile,
    stream: IO[bytes],
    contents: Contents,
    root: Path,
    advance: Callable[[int], None],
) -> None:
    """The list decides what is made. Of the tar headers, only names and sizes count."""
    awaited = {name: file for name, file in contents.files.items() if file.mode != "link"}
    while member := tar.next():
        name = member.name.partition("/")[2]
        if member.isdir() or (member.issym() and name in contents.files):
            continue
        file = awaited.pop(name, None)
        if not (file and member.isreg() and member.size == file.size and file.mode in _MODES):
            raise ArchiveError(f"it has {member.name!r}, which its list of contents does not")
        digest, left = hashlib.sha256(), file.size
        with trees.vacate(root / name).open("xb") as output:
            while left and (block := stream.read(min(left, _BLOCK))):
                output.write(block)
                digest.update(block)
                left -= len(block)
        if digest.hexdigest() != file.content:
            raise ArchiveError("it is cut short" if left else f"its {name} is corrupt")
        (root / name).chmod(_MODES[file.mode])
        advance(file.size)
    if awaited:
        raise ArchiveError(f"it is cut short before {next(iter(awaited))}")


def _require_links_inside(root: Path, contents: Contents) -> None:
    for name, file in contents.files.items():
        if file.mode == "link" and trees.leads_outside(root / name, root):
            raise ArchiveError(f"its link {name} leads outside its folder")


def _counter(step: Step, contents: Contents) -> Callable[[int], None]:
    """Counts bytes, and shows megabytes."""
    done, total = 0, contents.size // 10**6

    def advance(size: int) -> None:
        nonlocal done
        done += size
        step.set_count(done // 10**6, total)

    return advance
