"""Locking and downloading, against a small Debian archive on loopback. The real apt reads it."""

import hashlib
import json
import platform
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from rocforge.bases.debian import c_library, locking, packages, substitutes, supplement
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.core.settings import Settings
from rocforge.inputs import recipes, sources
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import apt, debian_files, downloads, mirror, url
from rocforge.store.kinds import Kind

pytestmark = pytest.mark.skipif(
    not (shutil.which("apt-get") and apt.KEYRING.exists()), reason="needs apt and Debian's keyring"
)

NAMES = [
    *packages.llvm_names("22"),
    *("liblld-22", "libpolly-22-dev", "libz3-4"),
    *(name for names in packages.GCC.values() for name in names),
    *supplement._HEADERS,
    *c_library.SYSROOT_PACKAGES,
]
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
        for name in NAMES:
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
                f"Checksums-Sha256:\n{checksum(TARBALL, 'llvm.orig.tar.xz')}"
                f"{checksum(b'', 'llvm.debian.tar.xz')}\n"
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


@pytest.fixture
def snapshots(recipe, snapshot_stand_in, tmp_path):
    """The address of a stand-in that keeps the archive as it was when the recipe was locked."""
    pinned = lock.load(recipe)
    shutil.copytree(tmp_path / "debian", tmp_path / "then/debian")
    files = [*pinned.suites["bookworm"], *pinned.sources]
    return snapshot_stand_in({file: tmp_path / "then" / file.path for file in files})


@pytest.fixture
def leave_debian(monkeypatch):
    """Makes this a host of another distribution, with no apt and no keyring."""

    def leave():
        monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "fedora"})
        monkeypatch.setattr(debian_files, "APT_HELPER", Path("/nonexistent"))
        monkeypatch.setattr(apt, "KEYRING", Path("/nonexistent"))

    return leave


def as_format_1(path):
    new = json.loads(path.read_text())
    old = {key: new[key] for key in ("base", "llvm", "source_sha256")} | {"schema": 1, "suites": {}}
    for suite, pinned in new["suites"].items():
        kept = [package for package in pinned if package["name"] not in packages.GCC[suite]]
        old["suites"][suite] = [{k: p[k] for k in ("name", "version", "sha256")} for p in kept]
    return json.dumps(old)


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
    assert selected == pinned.suites["bookworm"]
    z3 = next(package for package in selected if package.name == "libz3-4")
    assert downloads.path_of(forge, z3.sha256).read_text() == "libz3-4 1.0"
    assert (z3.path, z3.date) == ("debian/pool/libz3-4.deb", "20150102T000000Z")
    assert {"liblld-22", "libc6-dev"} < {file.name for file in pinned.supplements["bookworm"]}


@pytest.mark.parametrize("scheme", ["http", "file"])
def test_a_lock_needs_no_lists_and_no_apt(
    recipe, archive, new_forge, leave_debian, tmp_path, scheme
):
    address = archive() if scheme == "http" else (tmp_path / "debian").as_uri()
    shutil.rmtree(tmp_path / "debian/dists")
    leave_debian()
    selected = packages.select(new_forge(debian_mirror=address), recipe)
    assert selected == lock.load(recipe).suites["bookworm"]


@pytest.mark.parametrize("has_apt", [True, False])
@pytest.mark.parametrize("fault", ["dropped", "changed", "unreachable"])
def test_what_the_mirror_lacks_comes_from_a_snapshot(
    recipe, archive, snapshots, new_forge, leave_debian, tmp_path, monkeypatch, fault, has_apt
):
    address = archive("1:22.1.8-2")
    if fault == "dropped":
        for file in tmp_path.glob("debian/pool/*22*"):
            file.unlink()
    if fault == "unreachable":
        address = address.replace("http:", "https:")
        monkeypatch.setattr(url, "PAUSES", ())
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
        (tmp_path / "apt.conf").write_text('Acquire::Retries::Delay "false";')
    if not has_apt:
        leave_debian()
    forge = new_forge(debian_mirror=address, debian_snapshot=snapshots)
    assert packages.select(forge, recipe) == lock.load(recipe).suites["bookworm"]
    assert forge.reporter.warnings == []


def test_a_host_with_no_mirror_takes_all_from_a_snapshot(
    recipe, snapshots, new_forge, leave_debian
):
    leave_debian()
    forge = new_forge(debian_snapshot=snapshots + "/")
    assert packages.files(forge, packages.select(forge, recipe))[0].read_text() == (
        "clang-22 1:22.1.8-1"
    )


def test_a_source_without_a_base_is_locked_and_outlives_the_mirror(
    unsigned, archive, new_forge, write, snapshot_stand_in, leave_debian
):
    text = f"extends: llvm-22\nsource: [{{apt: llvm-toolchain-22, sha256: {TARBALL_SHA256}}}]"
    path = write("own/r.yaml", text)
    locking.update(new_forge(debian_mirror=archive()), recipes.load(str(path)))
    file = lock.find_source(TARBALL_SHA256, [path.with_suffix(".lock")])
    leave_debian()
    forge = new_forge(debian_snapshot=snapshot_stand_in({file: write("kept", TARBALL)}))
    extended = recipes.load(str(write("other/s.yaml", "extends: ../own/r.yaml")))
    assert sources.fetch(forge, extended.spec.source).location.read_bytes() == TARBALL


def test_all_that_the_bundled_recipes_take_from_debian_has_a_path_and_a_date():
    for name in recipes.available():
        for source in recipes.load(name).spec.source:
            assert not source.apt or lock.find_source(source.sha256, []).date, name
    for each in lock.bundled_locks():
        assert each.supplements.keys() == each.suites.keys()
        for files in (*each.suites.values(), *each.supplements.values()):
            assert all(file.path and file.date for file in files)


def test_the_error_names_every_place_and_the_guess(
    recipe, archive, snapshot_stand_in, new_forge, leave_debian
):
    recipe.lock_path.write_text(
        recipe.lock_path.read_text().replace('"debian/', '"debian-security/')
    )
    address, empty = archive(), snapshot_stand_in({})
    leave_debian()
    with pytest.raises(UnavailableError) as error:
        packages.select(new_forge(debian_mirror=address, debian_snapshot=empty), recipe)
    assert str(error.value).splitlines() == [
        "cannot download clang-22 1:22.1.8-1:",
        f"  {address}-security/pool/clang-22.deb answered 404",
        f"  {empty}/archive/debian-security/20150102T000000Z/pool/clang-22.deb answered 404",
    ]
    assert "only a guess" in error.value.hint
    assert "ROCFORGE_DEBIAN_SECURITY_MIRROR" in error.value.hint
    assert packages.select(new_forge(debian_mirror=address, debian_security_mirror=address), recipe)


@pytest.mark.parametrize(
    ("archive", "security"),
    [
        ("http://a.invalid/debian/", "http://a.invalid/debian-security"),
        (
            "http://a.invalid/archive/debian/20260101T000000Z",
            "http://a.invalid/archive/debian-security/20260101T000000Z",
        ),
    ],
)
def test_the_security_archive_lies_beside_the_main_one(new_forge, archive, security):
    assert mirror.find(new_forge(debian_mirror=archive).settings).security == security


def test_a_container_gets_the_addresses_in_the_hosts_mirror_lists(new_forge, write, monkeypatch):
    main = write(
        "main.list", "# ours\nhttp://b.invalid/d\tpriority:2\nhttp://a.invalid/d/\tpriority:1"
    )
    security = write("security.list", "http://c.invalid/elsewhere\n")
    listed = write(
        "sources.list",
        f"deb mirror+file:{main} stable main\ndeb mirror+file:{security} stable-security main\n",
    )
    empty = write("empty/.keep", "").parent
    settings = f'Dir::Etc::SourceList "{listed}"; Dir::Etc::SourceParts "{empty}";'
    monkeypatch.setenv("APT_CONFIG", str(write("apt.conf", f'{settings} Dir::Cache "{empty}";')))
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "debian"})
    found = mirror.find(new_forge().settings)
    assert found.variables() == {
        "ROCFORGE_DEBIAN_MIRROR": "http://a.invalid/d",
        "ROCFORGE_DEBIAN_SECURITY_MIRROR": "http://c.invalid/elsewhere",
    }
    assert "mirror+file" not in found.sources_list("trixie")


@pytest.mark.parametrize("name", ["mirror", "security_mirror", "snapshot"])
def test_a_setting_that_is_no_address_is_refused(recipe, new_forge, name):
    forge = new_forge(
        **{"debian_mirror": "file:/nonexistent", f"debian_{name}": "a.invalid/debian"}
    )
    with pytest.raises(UsageError, match=f"ROCFORGE_DEBIAN_{name.upper()} is .* not an address"):
        packages.select(forge, recipe)


def test_snapshots_are_on_unless_they_are_turned_off(monkeypatch):
    assert mirror.snapshots(Settings.load()) == ""
    monkeypatch.delenv("ROCFORGE_DEBIAN_SNAPSHOT")
    assert mirror.snapshots(Settings.load()).startswith("https://snapshot.")


def test_a_lock_of_format_1_borrows_paths_and_the_cxx_library(write):
    bundled = recipes.load_bundled()
    own = recipes.load(str(write("r.yaml", "extends: llvm-22\nbase: {apt: llvm-toolchain-22}")))
    old = json.loads(as_format_1(bundled.lock_path))
    old["suites"]["bookworm"].append({"name": "libamdhip64-5", "version": "5", "sha256": "0" * 64})
    own.lock_path.write_text(json.dumps(old))
    assert packages._locked(own) == packages._locked(bundled)


def test_a_lock_of_format_1_finds_other_packages_in_the_lists(recipe, archive, new_forge):
    recipe.lock_path.write_text(as_format_1(recipe.lock_path))
    forge = new_forge(debian_mirror=archive(), locked=True)
    selected = packages.select(
        forge, recipe, without=packages.GCC["bookworm"] + packages.GCC["trixie"]
    )
    assert packages.files(forge, selected)[0].read_text() == "clang-22 1:22.1.8-1"
    assert forge.reporter.warnings == []


def test_debian_13_takes_debian_12s_packages_unless_its_mirror_has_only_its_own(
    recipe, archive, new_forge, monkeypatch, tmp_path
):
    monkeypatch.setattr(mirror, "host_suite", lambda: "trixie")
    forge = new_forge(debian_mirror=archive())
    assert packages.suite_of(packages.select(forge, recipe)) == "bookworm"
    shutil.rmtree(forge.store.root)
    (tmp_path / "debian/pool/libstdc++-12-dev.deb").unlink()
    forge = new_forge(debian_mirror=forge.settings.debian_mirror)
    assert packages.suite_of(packages.select(forge, recipe)) == "trixie"
    assert "Using the packages of Debian trixie" in forge.reporter.warnings[0]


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
    with pytest.raises(UnavailableError, match="no other revision"):
        packages.select(new_forge(debian_mirror=archive("1:22.1.9-1")), recipe)
