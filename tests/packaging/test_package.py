"""Packages: the mechanics on a small prefix, and one real toolchain moved out of its store."""

import json
import os
import re
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import msgspec
import pytest
import zstandard

from rocforge.bases.manifest import Manifest
from rocforge.core import process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.store import binaries, contents
from rocforge.store.keys import file_digest, tree_digest
from rocforge.toolchain.build import build
from rocforge.toolchain.packaging import package, sbom
from rocforge.toolchain.source import portable
from rocforge.workflows.build import locate

KEY = "ab" * 10
PATCH = b"--- a/mlir/a\n+++ b/mlir/a\n@@ -1 +1 @@\n-one\n+two\n"
DEBIAN = {"name": "libllvm22", "version": "1:22.1.8-1~deb12u1", "sha256": "1" * 64}
MANIFEST = {
    "schema": 1,
    "llvm": "22.1.8",
    "key": KEY,
    "inputs": {"source": "2" * 64},
    "source": {"identity": recipes.load_bundled().spec.source[0].sha256},
    "base": {"packages": [DEBIAN]},
    "patches": [{"name": "a patch_1", "status": "applies", "sha256": sha256(PATCH).hexdigest()}],
    "rocm": {"hip": {"sha256": "4" * 64}, "device_libraries": {"ockl.bc": "5" * 64}},
}


@pytest.fixture
def prefix(write, tmp_path):
    write("prefix/manifest.json", json.dumps(MANIFEST))
    write(f"prefix/include/{'long name ' * 20}/é.h", "text")
    write("prefix/bin/tool", Path(shutil.which("sh")).read_bytes()).chmod(0o755)
    (tmp_path / "prefix/bin/alias").symlink_to("tool")
    return tmp_path / "prefix"


def unpack(archive, folder):
    """With the system's tar, as a user would."""
    folder.mkdir()
    with zstandard.open(archive) as stream:
        process.run(["tar", "-xf-"], cwd=folder, stdin=iter(lambda: stream.read(1 << 20), b""))
    [root] = folder.iterdir()
    return root


@pytest.fixture
def recipe(write):
    """The one that the small prefix was built from."""
    write("a patch_1.patch", PATCH)
    return recipes.load(str(write("r.yaml", "extends: llvm-22\npatches: [a patch_1.patch]")))


@pytest.fixture
def unpacked(new_forge, prefix, tmp_path):
    return unpack(package.write(new_forge(), prefix, tmp_path)[0], tmp_path / "else where")


def test_only_names_contents_and_executable_bits_reach_the_bytes(new_forge, prefix, tmp_path):
    # Enough for zstd to share out among threads.
    (prefix / "large").write_bytes(os.urandom(1000) * 20_000)
    os.link(prefix / "bin/tool", prefix / "bin/twin")
    first = package.write(new_forge(jobs=1), prefix, tmp_path / "one")
    copy = shutil.copytree(prefix, tmp_path / "a copy", symlinks=True)
    for path in copy.rglob("*"):
        path.chmod(path.stat().st_mode & 0o700)
        os.utime(path, (1, 1))
        if os.geteuid() == 0:
            os.lchown(path, 7, 7)
    second = package.write(new_forge(jobs=4), copy, tmp_path / "two")
    assert [(p.name, file_digest(p)) for p in first] == [(p.name, file_digest(p)) for p in second]


def test_tar_unpacks_the_same_tree(prefix, unpacked):
    (unpacked / contents.NAME).unlink()
    assert tree_digest(unpacked) == tree_digest(prefix)


def test_the_files_beside_it_describe_it(new_forge, prefix, tmp_path):
    out = tmp_path / "new folder/my llvm.tar.zst"
    archive, manifest, bill, checksum = package.write(new_forge(), prefix, out)
    assert sorted(out.parent.iterdir()) == sorted([out, manifest, bill, checksum])
    process.run(["sha256sum", "--check", checksum], cwd=out.parent)
    described = json.loads(manifest.read_text())
    assert described["archive"]["sha256"] == file_digest(archive)
    assert described["needs"]["GLIBC"].startswith("2.")


def test_the_sbom_names_the_device_libraries_and_their_licence(toolchain):
    manifest = toolchain.manifest()
    if not (debians := manifest.rocm.device_libraries_package):
        pytest.skip("this toolchain has the device libraries of this machine's ROCm")
    listed = {p["name"]: p for p in sbom.document("llvm", "0" * 64, manifest)["packages"]}
    assert listed[debians.name]["licenseDeclared"] == "NCSA AND SunPro"
    assert listed[debians.name]["checksums"][0]["checksumValue"] == debians.sha256
    assert {each.name for each in manifest.base.packages} <= set(listed)
    assert (toolchain.toolkit / "share/doc" / debians.name / "copyright").is_file()


def test_the_sbom_names_the_parts_of_the_portable_compiler():
    built = MANIFEST | {"base": {}, "from_source": {"compiler": portable.identity()}}
    document = sbom.document("llvm", "0" * 64, msgspec.convert(built, Manifest))
    assert {part.name for part in portable.parts()} <= {p["name"] for p in document["packages"]}
    assert spdx_problems(document) == []


def spdx_problems(document):
    from spdx_tools.spdx.parser.jsonlikedict.json_like_dict_parser import JsonLikeDictParser
    from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document

    parsed = JsonLikeDictParser().parse(document)
    return [problem.validation_message for problem in validate_full_spdx_document(parsed)]


def test_the_sbom_is_valid_spdx(toolchain):
    built = {"compiler": "clang 22", "shipped_packages": [DEBIAN]}
    samples = [MANIFEST, MANIFEST | {"base": {}, "from_source": built}]
    for manifest in (*msgspec.convert(samples, list[Manifest]), toolchain.manifest()):
        document = sbom.document("a-package", "0" * 64, manifest)
        assert spdx_problems(document) == []
        names = {package["name"] for package in document["packages"]}
        assert {"libllvm22", *(patch.name for patch in manifest.patches)} <= names
    assert spdx_problems(document | {"relationships": []})


def test_the_needs_are_those_that_objdump_shows(toolchain):
    shown = process.run([toolchain.tool("llvm-objdump"), "-p", toolchain.tool("llc")]).stdout
    found = binaries.needs(toolchain.prefix, ["bin/llc", "manifest.json"])
    for family in ("GLIBC", "GLIBCXX"):
        versions = re.findall(rf" {family}_([\d.]+)", shown)
        assert found[family] == max(versions, key=lambda v: [*map(int, v.split("."))])
    assert binaries.unmet(found) == ""


def test_a_link_that_would_not_survive_a_move_is_refused(new_forge, prefix, tmp_path):
    (prefix / "absolute").symlink_to(prefix / "bin/tool")
    with pytest.raises(BuildError, match="absolute leads outside"):
        package.write(new_forge(), prefix, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_another_format_is_refused(tmp_path):
    with pytest.raises(UsageError, match="cannot write a package"):
        package.check_request(tmp_path / "llvm.tar.gz")


def test_an_unpacked_package_stands_in_for_a_build_and_may_move(
    new_forge, unpacked, recipe, tmp_path
):
    forge = new_forge(toolchain=unpacked.parent, offline=True)
    before = build(forge, recipe)
    assert (before.key, before.prefix.resolve()) == (KEY, unpacked)
    moved = unpacked.rename(tmp_path / "moved")
    assert build(new_forge(toolchain=moved, offline=True), recipe) == before
    assert forge.store.path("prefix", recipe.link_name).resolve() == moved


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("patches: []", "also has the patches a patch_1"),
        ("patches: [a patch_1.patch, ds-read-tr]", "lacks.* ds-read-tr"),
        ("llvm: 22.1.7", "has LLVM 22.1.8, not 22.1.7"),
        (f"source: {{git: here, ref: {'c' * 40}}}", "another source"),
    ],
)
def test_the_package_of_another_recipe_is_refused(
    new_forge, unpacked, recipe, write, line, message
):
    other = recipes.load(str(write("other.yaml", f"extends: r\n{line}")))
    for use in (build, locate):
        with pytest.raises(UsageError, match=message) as failure:
            use(new_forge(toolchain=unpacked), other)
        assert "unset ROCFORGE_TOOLCHAIN" in failure.value.hint


@pytest.mark.parametrize("frozen", [False, True])
def test_prefix_gives_the_package_before_any_build(new_forge, unpacked, recipe, frozen):
    assert locate(new_forge(toolchain=unpacked, dry=frozen), recipe).resolve() == unpacked
    with pytest.raises(UsageError, match="not built yet"):
        locate(new_forge(), recipe)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (contents.NAME, b'"GLIBC":"2.', b'"GLIBC":"9.', r"GLIBC_9\.\d+, and this host has GLIBC_2"),
        (contents.NAME, b'"machine":"', b'"machine":"not-', "it is for not-"),
        ("bin/tool", b"ELF", b"ORC", "bin/tool has changed"),
    ],
)
def test_an_unfit_package_is_refused_with_a_way_out(
    new_forge, unpacked, recipe, name, old, new, message
):
    build(new_forge(toolchain=unpacked), recipe)
    (unpacked / name).chmod(0o755)
    (unpacked / name).write_bytes((unpacked / name).read_bytes().replace(old, new))
    with pytest.raises(UsageError, match=message) as failure:
        build(new_forge(toolchain=unpacked), recipe)
    assert "unset ROCFORGE_TOOLCHAIN" in failure.value.hint


def test_a_package_must_be_unpacked_first(new_forge, write):
    with pytest.raises(UsageError, match="not an unpacked package") as failure:
        build(new_forge(toolchain=write("llvm.tar.zst", "")), recipes.load())
    assert "tar -xf" in failure.value.hint


@pytest.mark.long
def test_a_moved_package_builds_the_dialect_and_passes_smoke(forge, toolchain, tmp_path):
    hide = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', forge.store.root]
    if not shutil.which("unshare") or process.run([*hide, "true"], check=False).exit_code:
        pytest.skip("hiding the original needs a mount namespace")
    first, second = (package.write(forge, toolchain.prefix, tmp_path / n) for n in "ab")
    assert list(map(file_digest, first)) == list(map(file_digest, second))
    root = unpack(first[0], tmp_path / "another place")
    settings = {"HOME": tmp_path / "new home", "TOOLCHAIN": root, "OFFLINE": 1}
    result = process.run(
        [*hide, sys.executable, "-m", "rocforge", "smoke", "--device", "emulator", "--json"],
        env={f"ROCFORGE_{name}": str(value) for name, value in settings.items()},
    )
    assert "Build dialect" in result.stderr
    assert {kernel["status"] for kernel in json.loads(result.stdout)["kernels"]} == {"pass"}
    shutil.rmtree(root)
