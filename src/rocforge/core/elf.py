"""Makes a binary load the libraries that it was built with, whatever LD_LIBRARY_PATH says."""

import shutil
from pathlib import Path

_DT_RPATH = 15
_ELF_MAGIC = b"\x7fELF"
_EXECUTABLE_OR_LIBRARY = (b"\x02\x00", b"\x03\x00")


def is_linked(path: Path) -> bool:
    """Whether it is a program or a shared library for this machine, and so no GPU code object."""
    if path.is_symlink():
        return False
    with path.open("rb") as file, Path("/proc/self/exe").open("rb") as native:
        header, machine = file.read(20), native.read(20)[18:]
    return (
        header[:4] == _ELF_MAGIC
        and header[16:18] in _EXECUTABLE_OR_LIBRARY
        and header[18:] == machine
    )


def dependencies(path: Path) -> tuple[list[str], str]:
    """The libraries that a binary loads, and the search path that it names for them."""
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as file:
        segments = ELFFile(file).iter_segments("PT_DYNAMIC")
        tags = [tag for each in segments for tag in each.iter_tags()]  # type: ignore[attr-defined]
    paths = (getattr(tag, name, "") for name in ("runpath", "rpath") for tag in tags)
    return [tag.needed for tag in tags if hasattr(tag, "needed")], next(filter(None, paths), "")


def runpath_to_rpath(path: Path) -> None:
    """Turns an ELF file's RUNPATH, if it has one, into an RPATH.

    The loader reads RPATH before LD_LIBRARY_PATH, and RUNPATH after it. Only the entry's tag
    changes. Other hard links to the file keep the old contents.
    """
    from elftools.elf.elffile import ELFFile

    with path.open("rb") as file:
        elf = ELFFile(file)
        size = elf.structs.Elf_Dyn.sizeof()
        tag = _DT_RPATH.to_bytes(size // 2, "little" if elf.little_endian else "big")
        offsets = [
            segment["p_offset"] + position * size
            for segment in elf.iter_segments("PT_DYNAMIC")
            for position, entry in enumerate(segment.iter_tags())  # type: ignore[attr-defined]
            if entry["d_tag"] == "DT_RUNPATH"
        ]
    if not offsets:
        return
    status = path.stat()
    if status.st_nlink > 1:
        Path(shutil.copy(path, path.with_name(f".{path.name}.own"))).replace(path)
    path.chmod(status.st_mode | 0o200)
    with path.open("r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(tag)
    path.chmod(status.st_mode)
