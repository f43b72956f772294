"""Packages: a toolchain as one file that works wherever it is unpacked."""

import json
import os
import tempfile
from pathlib import Path
from typing import IO

from rocforge.errors import BuildError, UsageError
from rocforge.forge import Forge
from rocforge.packaging import archive, contents, sbom
from rocforge.store import trees
from rocforge.store.keys import file_digest

SUFFIX = ".tar.zst"


def check_request(out: Path) -> None:
    """`out` is the archive, or else the folder for it."""
    if out.name.endswith(SUFFIX):
        if out.is_dir():
            raise UsageError(f"{out} is a folder", "name a file")
    elif out.suffix in (".tar", ".gz", ".tgz", ".xz", ".zst", ".zip") or out.is_file():
        raise UsageError(f"cannot write a package to {out}", f"name a folder or a {SUFFIX} file")


def package(forge: Forge, prefix: Path, out: Path) -> list[Path]:
    """Writes the archive, and its manifest, SBOM and checksum beside it. Returns their paths."""
    manifest = json.loads((prefix / "manifest.json").read_text())
    name = f"rocforge-llvm-{manifest['llvm']}-{manifest['key']}"
    path = out if out.name.endswith(SUFFIX) else out / (name + SUFFIX)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rocforge-") as folder:
        unfinished = Path(folder, path.name)
        with unfinished.open("wb") as file:
            listed = pack(forge, "toolchains", manifest["key"], prefix, name, file)
        sha256 = file_digest(unfinished)
        unfinished.replace(path)

    stem = path.name.removesuffix(SUFFIX)
    described = manifest | {"needs": listed.needs, "archive": {"folder": name, "sha256": sha256}}
    beside = {
        f"{stem}.manifest.json": json.dumps(described, indent=2),
        f"{stem}.spdx.json": json.dumps(sbom.document(name, sha256, manifest), indent=2),
        f"{path.name}.sha256": f"{sha256}  {path.name}",
    }
    for its_name, text in beside.items():
        trees.write_whole(path.with_name(its_name), os.fsencode(text + "\n"))
    return [path, *map(path.with_name, beside)]


def pack(
    forge: Forge, kind: str, key: str, root: Path, top: str, out: IO[bytes]
) -> contents.Contents:
    """A stored entry is first read in full, as its damage must not reach other machines."""
    with forge.step(f"Pack {kind}/{key}") as step:
        is_stored = root == forge.store.path(kind, key)
        if is_stored and (damage := forge.store.damage(kind, key, thorough=True)):
            raise BuildError(f"{root} is damaged: {damage}", "run the command again to replace it")
        listed = contents.describe(root, kind, key, forge.store.inventories)
        try:
            archive.write(step, root, listed, top, out, forge.settings.jobs)
        except contents.ArchiveError as error:
            raise BuildError(f"cannot pack {root}: {error}", "make the link relative") from None
    return listed
