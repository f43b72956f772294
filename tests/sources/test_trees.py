"""Tarballs, git repositories and folders all become the same kind of tree."""

import io
import tarfile

import pytest

from rocforge.core import process
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs import sources
from rocforge.inputs.recipes.schema import SourceSpec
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


@pytest.mark.parametrize("kind", ["git", "path", "tarball"])
def test_each_file_is_unpacked_and_stored_once(new_forge, repository, write, tmp_path, kind):
    forge, folder = new_forge(), tmp_path / "a repo"
    files = {"mlir/a.td": "second", "lld/b.h": "b", "llvm/c.h": "c", "llvm/test/d.ll": "d"}
    for name, text in files.items():
        write(f"a repo/{name}", text)
    for command in (["add", "."], ["-c", "user.name=T", "-c", "user.email=t@t", "commit", "-mAll"]):
        process.run(["git", *command], cwd=folder, env={"GIT_CONFIG_GLOBAL": "/dev/null"})
    specs = {"git": repository[0]("main"), "path": SourceSpec(path=str(folder))}
    source = (
        sources.fetch(forge, [specs[kind]]) if kind in specs else tarball(tmp_path / "t", files)
    )

    def unpacked(*names):
        return sorted(contents(sources.unpack(forge, source, names)))

    assert unpacked("mlir/a.td", "clang/absent.td") == ["mlir/a.td"]
    assert unpacked("mlir", "llvm/test/d.ll") == ["llvm/test/d.ll", "mlir/a.td"]
    assert unpacked("mlir", "llvm", "lld") == ["lld/b.h", "llvm/c.h", "mlir/a.td"]
    assert unpacked("mlir", "llvm", "lld", "llvm/test") == sorted(files)

    assert forge.reporter.steps.count("Unpack the source") == 3
    for name in files:
        copies = forge.store.root.glob(f"*/*/{name}")
        assert len({copy.stat().st_ino for copy in copies}) == 1


def test_an_unknown_ref_is_named(new_forge, repository):
    with pytest.raises(UnavailableError, match="cannot fetch v2"):
        sources.fetch(new_forge(), [repository[0]("v2")])


@pytest.fixture
def served(repository, tmp_path):
    """The repository behind git's own protocol. Returns a source for a ref, and both hashes."""
    folder = tmp_path / "a repo"
    process.run(["git", "config", "uploadpack.allowFilter", "true"], cwd=folder)
    return lambda ref: SourceSpec(git=folder.as_uri(), ref=ref), repository[1]


def commits_in(repository):
    objects = ["git", "cat-file", "--batch-all-objects", "--batch-check"]
    lines = process.run(objects, cwd=repository).stdout.splitlines()
    return [line.split()[0] for line in lines if " commit " in line]


@pytest.mark.parametrize("can_filter", [True, False])
def test_a_short_hash_is_announced_and_only_its_commit_is_kept(
    new_forge, served, tmp_path, can_filter
):
    (spec, (_, second)), forge = served, new_forge()
    process.run(
        ["git", "config", "uploadpack.allowFilter", str(can_filter)], cwd=tmp_path / "a repo"
    )
    source = sources.fetch(forge, [spec(second[:7])])
    assert commits_in(source.location) == [source.identity] == [second]
    assert "All 40 digits would spare that" in forge.reporter.warnings[0]
    assert ("every file's history" in forge.reporter.warnings[-1]) != can_filter
    assert forge.reporter.notes == [f"{second[:7]} is {second}"]

    again = new_forge()
    assert sources.fetch(again, [spec(second[:7])]).identity == second
    assert not again.reporter.steps


@pytest.mark.parametrize("ref", ["0123abc", "0123abcd" * 5])
def test_a_mistyped_hash_leaves_no_history(new_forge, served, ref):
    forge = new_forge()
    with pytest.raises(UnavailableError, match=f"cannot fetch {ref}"):
        sources.fetch(forge, [served[0](ref)])
    assert [commits_in(folder) for folder in forge.store.root.glob("git/*")] == [[]]


def test_a_server_that_takes_only_names_costs_the_history_and_says_so(
    new_forge, served, write, monkeypatch, tmp_path
):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write("gitconfig", "[protocol]\nversion = 0\n")))
    process.run(["git", "tag", "--delete", "v1"], cwd=tmp_path / "a repo")
    (spec, (first, _)), forge = served, new_forge()
    assert sources.fetch(forge, [spec(first)]).identity == first
    assert "all of its history is fetched" in forge.reporter.warnings[0]
