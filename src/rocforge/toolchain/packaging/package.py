"""Writes a toolchain as a package, with its manifest, SBOM and checksum."""

import json
import os
import tempfile
from pathlib import Path

import msgspec

from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import UsageError
from rocforge.store import archive, trees
from rocforge.store.archive import SUFFIX
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain.packaging import sbom


def check_request(out: Path) -> None:
    """`out` is the archive, or else the folder for it."""
    if out.name.endswith(SUFFIX):
        if out.is_dir():
            raise UsageError(f"{out} is a folder", "name a file")
    elif out.suffix in (".tar", ".gz", ".tgz", ".xz", ".zst", ".zip") or out.is_file():
        raise UsageError(f"cannot write a package to {out}", f"name a folder or a {SUFFIX} file")


def write(forge: Forge, prefix: Path, out: Path) -> list[Path]:
    """Writes the archive, and its manifest, SBOM and checksum beside it. Returns their paths."""
    manifest = Toolchain(prefix).manifest()
    name = f"rocforge-llvm-{manifest.llvm}-{manifest.key}"
    path = out if out.name.endswith(SUFFIX) else out / (name + SUFFIX)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rocforge-") as folder:
        unfinished = Path(folder, path.name)
        entry = Entry(Kind.TOOLCHAINS, manifest.key)
        with unfinished.open("wb") as file, forge.step(f"Pack {entry}") as step:
            listed = archive.pack(step, forge.store, entry, prefix, name, file, forge.settings.jobs)
        sha256 = file_digest(unfinished)
        unfinished.replace(path)

    stem = path.name.removesuffix(SUFFIX)
    described = msgspec.to_builtins(manifest)
    described |= {"needs": listed.needs, "archive": {"folder": name, "sha256": sha256}}
    beside = {
        f"{stem}.manifest.json": json.dumps(described, indent=2),
        f"{stem}.spdx.json": json.dumps(sbom.document(name, sha256, manifest), indent=2),
        f"{path.name}.sha256": f"{sha256}  {path.name}",
    }
    for its_name, text in beside.items():
        trees.write_whole(path.with_name(its_name), os.fsencode(text + "\n"))
    return [path, *map(path.with_name, beside)]
