"""The real apt against a small Debian archive on loopback."""

import hashlib
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from rocforge.bases.debian import locking, packages, substitutes
from rocforge.core.errors import UnavailableError
from rocforge.inputs import recipes, sources
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import apt, downloads, mirror
from rocforge.store.kinds import Kind

pytestmark = pytest.mark.skipif(
    not (shutil.which("apt-get") and apt.KEYRING.exists()), reason="needs apt and Debian's keyring"
)

TARBALL = b"the source"
TARBALL_SHA256 = hashlib.sha256(TARBALL).hexdigest()
SOURCE = SourceSpec(apt="llvm-toolchain-22", sha256=TARBALL_SHA256)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_head(self):
        del self.headers["If-Modified-Since"]
        return super().send_head()


def checksum(data, name):
    return f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n"


@pytest.fixture
def archive(serve, write, tmp_path):
    """Publishes one build of LLVM in every suite, and returns the archive's address."""
    address = serve(partial(Quiet, directory=tmp_path)) + "/debian"

    def publish(version="1:22.1.8-1"):
        listing = ""
        for name in [*packages.llvm_names("22"), *packages.HIP, "libz3-4"]:
            its_version = version if "22" in name else "1.0"
            data = f"{name} {its_version}".encode()
            write(f"debian/pool/{name}.deb", data)
            listing += (
                f"Package: {name}\nVersion: {its_version}\nArchitecture: amd64\n"
                "Depends: libc6 (>= 2.36), libz3-4 (>= 1), python3:any\n"
                f"Filename: pool/{name}.deb\nSize: {len(data)}\n"
                f"SHA256: {hashlib.sha256(data).hexdigest()}\n\n"
            )
        for suite in mirror.SUITES:
            write(f"debian/pool/{suite}/llvm.orig.tar.xz", TARBALL)
            source = (
                f"Package: llvm-toolchain-22\nVersion: {version}\nDirectory: pool/{suite}\n"
                f"Checksums-Sha256:\n{checksum(TARBALL, 'llvm.orig.tar.xz')}\n"
            )
            lists = {"main/binary-amd64/Packages": listing, "main/source/Sources": source}
            release = f"Suite: {suite}\nDate: Thu, 01 Jan 2015 00:00:00 UTC\nSHA256:\n"
            for name, text in lists.items():
                write(f"debian/dists/{suite}/{name}", text)
                release += checksum(text.encode(), name)
            write(f"debian/dists/{suite}/Release", release)
        return address

    return publish


@pytest.fixture
def unsigned(monkeypatch):
    """The test archive has no Debian signature, so these tests do without one."""
    allow = 'Acquire::AllowInsecureRepositories "1"; APT::Get::AllowUnauthenticated "1";'
    monkeypatch.setattr(apt, "_CONFIG", apt._CONFIG + allow)


@pytest.fixture
def recipe(unsigned, archive, new_forge, write):
    """A recipe that was locked when the archive had revision 1."""
    loaded = recipes.load(str(write("r.yaml", "extends: llvm-22\nbase: {apt: llvm-toolchain-22}")))
    locking.update(new_forge(debian_mirror=archive()), loaded)
    return loaded


def test_an_unsigned_archive_is_refused(archive, new_forge):
    with pytest.raises(UnavailableError, match="not signed"):
        sources.fetch(new_forge(debian_mirror=archive()), [SOURCE])


def test_a_tarball_that_one_suite_only_lists_comes_from_another(
    unsigned, archive, new_forge, tmp_path
):
    forge = new_forge(debian_mirror=archive())
    (tmp_path / "debian/pool/trixie/llvm.orig.tar.xz").unlink()
    assert sources.fetch(forge, [SOURCE]).location.read_bytes() == TARBALL


def test_a_hash_that_no_suite_lists_is_named(unsigned, archive, new_forge):
    with pytest.raises(UnavailableError, match="no Debian suite lists"):
        sources.fetch(new_forge(debian_mirror=archive()), [SourceSpec(SOURCE.apt, sha256="0" * 64)])


def test_the_lock_pins_llvm_and_its_libraries(recipe, archive, new_forge):
    pinned = lock.load(recipe)
    assert pinned.source_sha256 == TARBALL_SHA256
    forge = new_forge(debian_mirror=archive(), locked=True)
    selected = packages.select(forge, recipe)
    assert selected == pinned.suites[mirror.host_suite()]
    z3 = next(package for package in selected if package.name == "libz3-4")
    assert downloads.path_of(forge, z3.sha256).read_text() == "libz3-4 1.0"


def test_another_revision_is_used_with_a_warning_unless_locked(recipe, archive, new_forge):
    forge = new_forge(debian_mirror=archive("1:22.1.8-2"))
    selected = packages.select(forge, recipe)
    assert {p.version for p in selected if "22" in p.name} == {"1:22.1.8-2"}
    assert "libllvm22 1:22.1.8-2" in forge.reporter.warnings[0]
    assert packages.select(new_forge(offline=True), recipe) == selected
    with pytest.raises(UnavailableError, match="as it was locked"):
        packages.select(new_forge(debian_mirror=archive("1:22.1.8-2"), locked=True), recipe)


@pytest.mark.integration
def test_the_caches_choice_needs_no_mirror(recipe, archive, new_forge, tmp_path):
    first = new_forge(debian_mirror=archive("1:22.1.8-2"), cache=str(tmp_path / "cache"))
    selected = packages.select(first, recipe)
    [(key, record)] = substitutes.within(first, selected).items()
    first.cache.push_record(Kind.SUBSTITUTES, key, record)
    shutil.rmtree(first.store.root)
    second = new_forge(debian_mirror=archive("1:22.1.8-2"), cache=first.settings.cache)
    assert packages.select(second, recipe) == selected
    assert second.reporter.steps == []
    assert all(file.exists() for file in packages.files(second, selected))


@pytest.mark.integration
def test_a_damaged_package_is_downloaded_again(recipe, archive, new_forge):
    forge = new_forge(debian_mirror=archive())
    selected = packages.select(forge, recipe)
    file = packages.files(forge, selected)[0]
    content = file.read_bytes()
    file.write_bytes(content.upper())
    assert packages.files(forge, selected)[0].read_bytes() == content
    assert "its sha256 is wrong" in forge.reporter.warnings[0]


@pytest.mark.integration
def test_a_choice_that_the_mirror_has_withdrawn_is_made_anew(recipe, archive, new_forge):
    forge = new_forge(debian_mirror=archive("1:22.1.8-2"))
    packages.select(forge, recipe)
    shutil.rmtree(forge.store.root / "downloads")
    archive("1:22.1.8-3")
    files = packages.retry_if_withdrawn(
        forge, lambda: packages.files(forge, packages.select(forge, recipe))
    )
    assert files[0].read_text() == "clang-22 1:22.1.8-3"


def test_another_release_is_never_used(recipe, archive, new_forge):
    with pytest.raises(UnavailableError, match="nor another revision"):
        packages.select(new_forge(debian_mirror=archive("1:22.1.9-1")), recipe)
