import json
import os
from pathlib import Path

import pytest

from rocforge.containers import cache_access, commands, jobs, mounts
from rocforge.containers.mounts import Mounts
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.store.cache import signatures
from rocforge.tasks.flags import spell

MIRROR = "http://mirror.invalid/debian"


def access(seen: Mounts, path: Path):
    """How a container gets this path: from the nearest mount above it."""
    binds = {Path(bind["Target"]): bind["ReadOnly"] for bind in seen.binds()}
    nearest = next((folder for folder in (path, *path.parents) if folder in binds), None)
    return nearest and ("read" if binds[nearest] else "write")


def test_a_build_gets_the_settings_and_the_folders_that_they_name(new_forge, tmp_path, monkeypatch):
    monkeypatch.setenv("ROCFORGE_CACHE_TOKEN", "secret")
    monkeypatch.setenv("ROCM_PATH", "/opt/rocm-of-the-host")
    (tmp_path / "package").mkdir()
    cache, package = tmp_path / "a cache", tmp_path / "package"
    forge = new_forge(cache=cache.as_uri(), toolchain=package, debian_mirror=MIRROR)
    job = jobs.building(forge, "image", [], recipes.load())
    assert job.network
    assert job.environment["ROCFORGE_CACHE_TOKEN"] == "secret"
    assert job.environment["ROCFORGE_DEBIAN_MIRROR"] == MIRROR
    assert "ROCM_PATH" not in job.environment
    rights = [access(job.mounts, path) for path in (forge.store.root, cache, package, Path.cwd())]
    assert rights == ["write", "write", "read", "read"]


@pytest.mark.parametrize("is_a_file", [True, False])
def test_only_a_push_gets_the_private_key(new_forge, tmp_path, monkeypatch, is_a_file):
    file, public = signatures.generate(str(tmp_path / "key"))
    key = str(file) if is_a_file else file.read_text()
    monkeypatch.setenv(signatures.SIGNING_VARIABLE, key)
    forge = new_forge(cache=str(tmp_path / "cache"), cache_signing_key=key, debian_mirror=MIRROR)
    for kind in (jobs.kernels, jobs.shell, jobs.building):
        job = kind(forge, "image", [], recipes.load())
        assert key not in job.environment.values()
        assert access(job.mounts, file) is None
    assert job.environment[signatures.TRUSTED_VARIABLE] == public

    push = cache_access.with_signing_key(job, forge.settings)
    assert push.environment[signatures.SIGNING_VARIABLE] == key
    assert access(push.mounts, file) == ("read" if is_a_file else None)


def test_a_build_gets_what_an_aws_profile_comes_to(new_forge, write, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    bundle, endpoint = write("ca.pem", ""), "https://127.0.0.1:1"
    profile = f"[profile team]\nregion=mars\nendpoint_url={endpoint}\nca_bundle={bundle}\n"
    profile += "aws_access_key_id=id\naws_secret_access_key=secret\n"
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(write("aws", profile)))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)

    def build_with(name):
        monkeypatch.setenv("AWS_PROFILE", name)
        forge = new_forge(cache="s3://ours", debian_mirror=MIRROR)
        return jobs.building(forge, "image", [], recipes.load())

    job = build_with("team")
    assert {name: text for name, text in job.environment.items() if "AWS" in name} == {
        "AWS_ACCESS_KEY_ID": "id",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_DEFAULT_REGION": "mars",
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_CA_BUNDLE": str(bundle),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    assert access(job.mounts, bundle) == "read"
    assert build_with("absent").environment["ROCFORGE_CACHE"] == ""


def test_kernels_get_no_network_no_token_and_write_only_logs(new_forge, monkeypatch):
    monkeypatch.setenv("ROCFORGE_CACHE_TOKEN", "secret")
    forge = new_forge()
    job = jobs.kernels(forge, "image", [], recipes.load())
    assert not job.network
    assert "secret" not in job.environment.values()
    writable = [bind["Target"] for bind in job.mounts.binds() if not bind["ReadOnly"]]
    assert writable == [str(forge.store.root / "logs")]


def test_a_recipes_files_are_mounted_wherever_they_are(new_forge, write):
    patch = write("elsewhere/fix.patch", "")
    parent = write("shared/parent.yaml", f"extends: llvm-22\npatches: [{patch}]\n")
    recipe = recipes.load(str(write("mine/child.yaml", f"extends: {parent}\n")))
    seen = jobs.kernels(new_forge(), "image", [], recipe).mounts
    assert [access(seen, path) for path in (patch, parent, recipe.path)] == ["read"] * 3
    assert access(seen, write("shared/private", "")) is None


def test_the_hosts_system_folders_never_hide_the_images():
    seen = Mounts()
    seen.enter(Path("/"))
    assert not seen.binds()
    with pytest.raises(UsageError, match="/usr cannot be mounted"):
        seen.read(Path("/usr"))


def test_an_output_that_was_not_written_is_not_left(tmp_path, write):
    files = [tmp_path / "new/written", tmp_path / "unwritten", write("old", "")]
    with mounts.placeholders(files):
        files[0].write_text("result")
    assert [file.exists() for file in files] == [True, False, True]


def test_the_builder_is_asked_again_only_if_something_changed(new_forge, write):
    forge, asked = new_forge(), []
    recipe = recipes.load(str(write("r.yaml", "extends: llvm-22\npatches: [fix.patch]\n")))

    def build():
        asked.append(True)
        built = {n: str(forge.store.folder(n + "s", "a")) for n in ("toolchain", "dialect")}
        return json.dumps(built | {"core": str(forge.store.folder("cores", "a") / "core.so")})

    def asks(patch, image="builder:1"):
        write("fix.patch", patch)
        asked.clear()
        assert commands.prepared_tools(forge, recipe, image, build)["dialect"].endswith(
            "dialects/a"
        )
        return bool(asked)

    assert [asks("A"), asks("A"), asks("B"), asks("A")] == [True, False, True, False]
    assert asks("A", image="builder:2")
    for kind in ("dialects", "cores"):
        forge.store.path(kind, "a").rmdir()
        assert asks("A")


def test_flags_are_spelled_as_they_would_be_typed():
    flags = {"only": ["a b", "c"], "trace_tdm": True, "junit": "", "define": None}
    assert spell(flags) == ["--only=a b", "--only=c", "--trace-tdm"]
