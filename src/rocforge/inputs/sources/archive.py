"""Unpacks a tarball, or some of its top-level parts."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

import zstandard

from rocforge.core.errors import UsageError
from rocforge.core.process import CommandError
from rocforge.core.steps import Step
from rocforge.inputs.sources import xz
from rocforge.store import trees

_DECOMPRESSORS: dict[bytes, Callable[..., BufferedIOBase | BinaryIO]] = {
    b"\xfd7zXZ": lzma.LZMAFile,
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor(
        max_window_size=1 << 31
    ).stream_reader(file, read_across_frames=True),
}
_HARMLESS = re.compile(r"Not found in archive|Exiting with failure status|Ignoring unknown")


def unpack(
    step: Step, tarball: Path, parts: Sequence[str], target: Path, without: Sequence[str] = ()
) -> None:
    """The archive has one top folder, which is dropped. A part that it lacks is passed over.

    Python decompresses, as a bare system has no xz. tar skips what is not wanted several times
    faster than `tarfile` would, and refuses to write outside `target`.
    """
    patterns = ["*/" + re.sub(r"[][*?\\]", r"\\\g<0>", part) for part in parts]
    options = ["--strip-components=1", "--wildcards", "--no-wildcards-match-slash", "--anchored"]
    excluded = [f"--exclude=*/{folder}" for folder in without]
    _extract(step, tarball, target, [*options, *excluded, *patterns])


def unpack_whole(step: Step, tarball: Path, target: Path) -> None:
    _extract(step, tarball, target, [])


def _extract(step: Step, tarball: Path, target: Path, arguments: Sequence[str]) -> None:
    result = step.run(
        ["tar", "-xf-", "--no-same-owner", "--no-same-permissions", "--touch", *arguments],
        cwd=target,
        env={"LC_ALL": "C"},
        stdin=_blocks(step, tarball),
        check=False,
    )
    if result.ran_out_of_disk:
        raise CommandError(result, step.log_path)
    problems = [line for line in result.stderr.splitlines() if not _HARMLESS.search(line)]
    if result.exit_code and (problems or not result.stderr):
        raise _unreadable(tarball, problems[0] if problems else "tar was killed")
    # A later step could write through such a link, or copy what it leads to.
    for link in [target / name for name in trees.walk(target)]:
        if link.is_symlink() and trees.leads_outside(link, target):
            step.log(
                f"Left out {link.relative_to(target)}, a link that leads outside the archive\n"
            )
            link.unlink()


def _blocks(step: Step, tarball: Path) -> Iterator[bytes]:
    megabytes = tarball.stat().st_size // 10**6
    with tarball.open("rb") as file:
        magic = file.peek()
        openers = (opener for mark, opener in _DECOMPRESSORS.items() if magic.startswith(mark))
        stream = next(openers, lambda plain: plain)(file)
        try:
            for block in xz.in_parallel(file) or iter(lambda: stream.read(1 << 20), b""):
                step.set_count(file.tell() // 10**6, megabytes)
                yield block
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstandard.ZstdError) as error:
            raise _unreadable(tarball, str(error)) from error


def _unreadable(tarball: Path, reason: str) -> UsageError:
    return UsageError(
        f"cannot unpack {tarball}: {reason}",
        "it must be a tar archive, plain or packed with xz, gzip, bzip2 or zstd",
    )
