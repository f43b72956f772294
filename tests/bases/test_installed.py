"""A prefix that somebody else built, as a base: here a few of the default toolchain's programs."""

import os
import re
import shutil

import pytest

from rocforge.bases.installed import adopting, folder
from rocforge.core import elf, host, process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.inputs.sources.archive import unpack_whole
from rocforge.store import trees
from rocforge.store.kinds import Kind
from rocforge.toolchain import current, environment
from rocforge.toolchain.build import build
from rocforge.toolchain.packaging import package
from rocforge.toolchain.plan import resolve

from . import prefixes
from .prefixes import output_of, recipe_in

CMAKE_ONLY = re.compile(r"lib/cmake/(llvm|mlir)/\w+Config.cmake|include/llvm/Config/")
WITH_LLC = re.compile(
    rf"{CMAKE_ONLY.pattern}|bin/(llc|opt|FileCheck)$|lib/lib(?!MLIR|mlir|clang|LTO)[^/]*\.so"
)


def bare_copy(toolchain, target, pattern):
    """Its files are links into the user's store, so a test replaces one and never writes to it."""
    return prefixes.strip(toolchain.prefix, target, pattern.match)


@pytest.fixture(scope="module")
def own(beside):
    return beside()


@pytest.fixture
def hollow(base, tmp_path):
    """A prefix with no programs, which is copied in no time."""
    return bare_copy(base, tmp_path / "my llvm", CMAKE_ONLY)


def stamps(root):
    found = {name: (root / name).lstat() for name in trees.walk(root)}
    return {name: (s.st_ino, s.st_nlink, s.st_mode, s.st_ctime_ns) for name, s in found.items()}


def test_a_tarball_serves_with_no_compiler_and_its_errata_are_named(own, base, serve, tmp_path):
    tarball = prefixes.pack(bare_copy(base, tmp_path / "llvm", WITH_LLC))
    recipe = recipe_in(tmp_path, "theirs", base=prefixes.served(serve, tarball))
    toolchain = build(own, recipe)
    assert "LLVM version 22.1.8" in output_of(toolchain, "llc", "--version")
    assert (toolchain.toolkit / "amdgcn/bitcode/ockl.bc").exists()
    assert not any("Debian" in step and "device" not in step for step in own.reporter.steps)
    lacking, errata = own.reporter.warnings[-2:]
    assert re.search(r"has no .*ld\.lld, mlir-opt.*`source`", lacking)
    assert "still has errata" in errata and "bf16-constants" in errata
    exports = environment.variables(own, recipe)
    assert process.run([shutil.which("llc", path=exports["PATH"]), "--version"]).exit_code == 0


def test_a_folder_loads_its_copys_libraries_and_has_no_errata_if_it_is_fixed(
    own, toolchain, tmp_path
):
    bare = bare_copy(toolchain, tmp_path / "llvm", WITH_LLC)
    shutil.copy(toolchain.tool("llc"), trees.vacate(bare / "bin/llc"))
    (bare / "bin/llc").chmod(0o755)
    process.run([host.tool("patchelf"), "--set-rpath", bare / "lib", bare / "bin/llc"])
    before = stamps(bare)
    copy = build(own, recipe_in(tmp_path, "theirs", base={"path": "llvm"}))
    assert stamps(bare) == before
    assert elf.dependencies(copy.tool("llc"))[1].startswith("$ORIGIN/../lib:")
    errata = copy.manifest().errata
    assert errata and not any(erratum.remains for erratum in errata)


def test_a_folder_that_has_changed_is_never_taken_for_the_old_one(
    own, hollow, tmp_path, monkeypatch
):
    monkeypatch.setattr(folder, "_UNSETTLED_NANOSECONDS", 0)  # so that its files are remembered
    (note := hollow / "note").write_text("one")
    recipe = recipe_in(tmp_path, "theirs", base={"path": hollow})
    assert (build(own, recipe).prefix / "note").read_text() == "one"
    assert current.toolchain(own, recipe)

    status = note.stat()
    note.write_text("two")
    os.utime(note, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert current.toolchain(own, recipe) is None
    assert (build(own, recipe).prefix / "note").read_text() == "two"


def test_a_folder_that_changes_while_it_is_copied_is_not_stored(own, hollow, tmp_path):
    (hollow / "note").write_text("before")
    base = resolve(own, recipe_in(tmp_path, "theirs", base={"path": hollow})).binaries.start
    (hollow / "note").write_text("after it")
    with pytest.raises(BuildError, match="note has changed while"):
        base.materialise(own)
    assert not own.store.has(*base.entry)


@pytest.mark.parametrize("layout", [".", "one", "opt/two"])
def test_the_prefix_is_found_in_an_archive(own, hollow, serve, tmp_path, layout):
    trees.clone(hollow, tmp_path / "root" / layout)
    process.run(["tar", "-czf", tmp_path / "llvm.tgz", "-C", tmp_path / "root", "."])
    base = prefixes.served(serve, tmp_path / "llvm.tgz")
    assert build(own, recipe_in(tmp_path, "theirs", base=base)).manifest().llvm == "22.1.8"


def test_a_package_of_it_is_for_that_base_alone(own, rocforge, hollow, serve, tmp_path):
    base = prefixes.served(serve, prefixes.pack(hollow))
    recipe = recipe_in(tmp_path, "theirs", base=base)
    archive, _, sbom, _ = package.write(own, build(own, recipe).prefix, tmp_path / "out")
    assert base["sha256"] in sbom.read_text()
    with own.step("Unpack") as step:
        (tmp_path / "unpacked").mkdir()
        unpack_whole(step, archive, tmp_path / "unpacked")
    other = recipe_in(tmp_path, "other", base=base | {"sha256": "0" * 64})
    used = {"ROCFORGE_TOOLCHAIN": tmp_path / "unpacked"}
    assert rocforge("build-llvm", "--recipe", recipe.path, **used).returncode == 0
    refused = rocforge("build-llvm", "--recipe", other.path, **used)
    assert "not made from the recipe's base" in refused.stderr


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"llvm": "21"}, "says llvm: 21, but the base is LLVM 22.1.8"),
        ({"assertions": True}, "sets assertions to True, and the base has False"),
        ({"libraries": "static"}, "sets libraries to static, and the base has shared"),
        ({"targets": ["DirectX"]}, "the target DirectX"),
        ({"projects": ["flang"]}, "the project flang"),
        ({"cmake": {"LLVM_ENABLE_RTTI": "no"}}, "LLVM_ENABLE_RTTI=no, and the base has ON"),
        ({"cmake": {"LLVM_USE_SANITIZER": "Address"}}, "cannot reach code that is built"),
        ({"python": True}, "the Python bindings are built from source"),
    ],
)
def test_a_recipe_that_it_does_not_fit_is_refused_even_once_it_is_stored(
    own, hollow, tmp_path, keys, reason
):
    true = {
        "llvm": "22",
        "cmake": {"LLVM_ENABLE_RTTI": "yes", "CMAKE_BUILD_TYPE": "RelWithDebInfo"},
    }
    build(own, recipe_in(tmp_path, "true", base={"path": hollow}, **true))
    with pytest.raises(UsageError, match=reason):
        build(own, recipe_in(tmp_path, "false", base={"path": hollow}, **keys))


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("", "is not a folder"),
        ("bin/llc", "has no lib/cmake/llvm/LLVMConfig.cmake"),
        ("CMakeCache.txt", "is a build folder"),
    ],
)
def test_what_is_no_prefix_is_named(rocforge, write, file, reason):
    write(f"llvm/{file}".rstrip("/"), "")
    result = rocforge("build-llvm", "--recipe", write("r.yaml", "base: {path: llvm}"))
    assert result.returncode == 2 and reason in result.stderr


def test_a_prefix_whose_programs_cannot_run_is_refused(own, base, hollow, tmp_path):
    trees.share(base.tool("llc"), trees.vacate(hollow / "bin/llc"))
    with pytest.raises(UsageError, match=r"cannot run here: .*libLLVM"):
        build(own, recipe_in(tmp_path, "theirs", base={"path": hollow}))


def test_tasks_that_need_a_source_say_so(rocforge, hollow, write):
    recipe = write("r.yaml", "base: {path: my llvm}")
    assert "a copy of the prefix" in rocforge("--dry", "build-llvm", "--recipe", recipe).stdout
    for task in ("patches", "check-llvm"):
        result = rocforge(task, "--recipe", recipe)
        assert result.returncode == 2 and "the recipe has no source" in result.stderr


def test_exports_name_no_library_of_the_builders_machine():
    exports = r'"rt;ZLIB::ZLIB;/usr/lib64/libzstd.so;\$<LINK_ONLY:FFI::ffi>;LLVMDemangle"'
    assert re.sub(";+", ";", adopting.adapt_exports(exports)) == '"rt;LLVMDemangle"'


class TestWithASource:
    @pytest.fixture(scope="class")
    @classmethod
    def own(cls, beside):
        return beside(Kind.BASES, Kind.HIP, Kind.INVENTORIES, Kind.SOURCES, Kind.UNPACKED)

    @pytest.fixture
    def on(self, own, hollow, tmp_path):
        def on(**keys):
            keys = {"extends": "llvm-22", "patches": [], "errata": False, **keys}
            return build(own, recipe_in(tmp_path, "theirs", base={"path": hollow}, **keys))

        return on

    def test_a_header_that_its_builder_patched_shows(self, on, toolchain, hollow):
        name = "include/mlir/Dialect/LLVMIR/ROCDLOps.td"
        trees.share(toolchain.prefix / name, trees.vacate(hollow / name))
        with pytest.raises(UsageError, match=r"built from: mlir/.*ROCDLOps\.td differs"):
            on()
        # With that patch in the recipe, it gets as far as looking for objects.
        with pytest.raises(UsageError, match="has no static archives"):
            on(patches=recipes.load().spec.patches)

    def test_another_commit_shows(self, on, hollow, tmp_path):
        defines = {"REVISION": "1" * 40, "REPOSITORY": "https://example.org/llvm-project.git"}
        trees.vacate(hollow / "include/llvm/Support/VCSRevision.h").write_text(
            "".join(f'#define LLVM_{name} "{value}"\n' for name, value in defines.items())
        )
        version = zip(("MAJOR", "MINOR", "PATCH"), (22, 1, 8), strict=True)
        trees.vacate(tmp_path / "git/llvm/CMakeLists.txt").write_text(
            "".join(f"set(LLVM_VERSION_{part} {number})\n" for part, number in version)
        )
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
        for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "One"]):
            process.run([*git, *words], cwd=tmp_path / "git")
        with pytest.raises(UsageError, match=r"it is the commit \w+, and the base is 1111"):
            on(source=[{"git": tmp_path / "git", "ref": "main"}], rocm={"runner": False})
