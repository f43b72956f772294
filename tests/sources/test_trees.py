"""Tarballs, git repositories and folders all become the same kind of tree."""

import io
import tarfile

import pytest

from rocforge import process, sources
from rocforge.errors import UnavailableError, UsageError
from rocforge.recipes.schema import SourceSpec
from rocforge.store import trees

FILES = {"mlir/a.td": "a", "cmake/b.cmake": "b", "llvm/cmake/c.cmake": "c"}
PARTS = ["mlir", "cmake", "absent"]


def contents(tree):
    return {name: (tree / name).read_text() for name in trees.walk(tree)}


def tarball(path, files, packing=""):
    with tarfile.open(path, f"w:{packing}") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"llvm-project-22/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return sources.Source(SourceSpec(apt="llvm", sha256="0" * 64), path.name, path)


@pytest.mark.parametrize("packing", ["", "gz", "bz2", "xz"])
def test_only_the_wanted_parts_of_a_tarball_are_unpacked(new_forge, tmp_path, packing):
    tree = sources.unpack(new_forge(), tarball(tmp_path / "t", FILES, packing), PARTS)
    assert contents(tree) == {"mlir/a.td": "a", "cmake/b.cmake": "b"}


def test_a_tarball_cannot_write_outside_its_folder(new_forge, tmp_path):
    source = tarball(tmp_path / "t", FILES | {"mlir/../../../escaped": "x"})
    with pytest.raises(UsageError, match="cannot unpack"):
        sources.unpack(new_forge(), source, PARTS)
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda _: b"<html>" * 200])
def test_a_damaged_tarball_is_named(new_forge, tmp_path, damage):
    source = tarball(tmp_path / "t", FILES, "xz")
    source.location.write_bytes(damage(source.location.read_bytes()))
    with pytest.raises(UsageError, match="cannot unpack"):
        sources.unpack(new_forge(), source, PARTS)


def test_a_folder_is_known_by_its_contents(new_forge, write, tmp_path):
    forge, spec = new_forge(), SourceSpec(path=str(tmp_path / "llvm"))
    write("llvm/mlir/a.td", "old")
    before = sources.unpack(forge, sources.fetch(forge, [spec]), PARTS)
    write("llvm/mlir/a.td", "new")
    after = sources.unpack(forge, sources.fetch(forge, [spec]), PARTS)
    assert (contents(before), contents(after)) == ({"mlir/a.td": "old"}, {"mlir/a.td": "new"})


def test_a_folder_that_is_not_llvm_is_refused(new_forge, write, tmp_path):
    forge = new_forge()
    source = sources.fetch(forge, [SourceSpec(path=str(write("other/file", "").parent))])
    with pytest.raises(UsageError, match="has none of"):
        sources.unpack(forge, source, PARTS)


@pytest.fixture
def repository(tmp_path, write):
    """Two commits, the first of them tagged. Returns a source for a ref, and both hashes."""
    folder = tmp_path / "a repo"

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        env = {"GIT_CONFIG_GLOBAL": "/dev/null"}
        return process.run(["git", *identity, *arguments], cwd=folder, env=env).stdout.strip()

    commits = []
    for text in ("first", "second"):
        write("a repo/mlir/a.td", text)
        git("init", "--initial-branch=main")
        git("add", ".")
        git("commit", "-m", text)
        commits.append(git("rev-parse", "HEAD"))
    git("tag", "-am", "release", "v1", commits[0])
    return lambda ref: SourceSpec(git=str(folder), ref=ref), commits


def test_every_kind_of_ref_resolves_to_a_commit(new_forge, repository):
    spec, (first, second) = repository
    forge = new_forge()
    for ref, commit in {"main": second, "v1": first, first: first, first[:8]: first}.items():
        source = sources.fetch(forge, [spec(ref)])
        assert source.identity == commit
        text = "first" if commit == first else "second"
        assert contents(sources.unpack(forge, source, PARTS)) == {"mlir/a.td": text}
        assert sources.fetch(new_forge(offline=True), [spec(ref)]).identity == commit


def test_a_part_may_lie_deep_in_any_kind_of_source(new_forge, repository, write, tmp_path):
    forge, folder = new_forge(), tmp_path / "a repo"
    write("a repo/mlir/b.td", "unwanted")
    for source in (
        sources.fetch(forge, [repository[0]("main")]),
        sources.fetch(forge, [SourceSpec(path=str(folder))]),
        tarball(tmp_path / "t", {"mlir/a.td": "second", "mlir/b.td": "unwanted"}),
    ):
        tree = sources.unpack(forge, source, ["mlir/a.td", "llvm/absent.td"])
        assert contents(tree) == {"mlir/a.td": "second"}


def test_an_unknown_ref_is_named(new_forge, repository):
    with pytest.raises(UnavailableError, match="cannot fetch v2"):
        sources.fetch(new_forge(), [repository[0]("v2")])
