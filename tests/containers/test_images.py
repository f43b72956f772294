import json

import pytest

from rocforge.containers import container, context, network
from rocforge.containers.images import Images, build
from rocforge.core.errors import BuildError, UnavailableError


def test_each_stage_gets_its_part_of_the_lock():
    runtime, builder = context.requirements().values()
    assert "\nnumpy==" in runtime
    assert "\nninja==" in builder
    assert "ninja==" not in runtime
    assert "pytest==" not in runtime + builder
    assert (runtime + builder).count("--hash=sha256:") > (runtime + builder).count("==")


def test_the_hosts_certificates_and_proxy_are_passed_on(write, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(write("corporate.pem", "a certificate")))
    monkeypatch.setenv("https_proxy", "http://proxy.invalid:3128")
    files, variables = network.settings()
    assert "a certificate" in files["certificates.pem"]
    assert variables["PIP_CERT"] == "/run/rocforge/certificates.pem"
    assert network.proxies()["https_proxy"] == "http://proxy.invalid:3128"


def test_an_unchanged_image_is_not_rebuilt_and_a_changed_one_is(
    image, engine, new_forge, monkeypatch, write
):
    offline = new_forge(offline=True, base_image="bootstrap")
    assert Images(offline, engine).stage("runtime") == image
    assert not offline.reporter.steps
    other_pin = write("lock", context.LOCK.read_text().replace("\nnumpy==", "\nnumpy==1"))
    for name, changed in (("LOCK", other_pin), ("_ONLY_FOR_BUILDS", set())):
        with monkeypatch.context() as patched:
            patched.setattr(context, name, changed)
            with pytest.raises(UnavailableError, match="lacks the image rocforge-runtime:"):
                Images(offline, engine).stage("runtime")


def test_labels_record_the_base_and_the_packages(image, images, engine):
    labels = engine.image(image)["Config"]["Labels"]
    assert labels["rocforge.base.digest"] == images.base["Id"]
    assert json.loads(labels["rocforge.packages"])["python3"].startswith("3.")


def test_nothing_of_the_hosts_settings_is_left_in_an_image(images, forge, engine):
    builder = images.stage("builder")
    script = "find / -xdev -name certificates.pem -o -name pip.conf; apt-config dump"
    seen = container.output_of(forge, engine, container.Job(builder, ["sh", "-c", script]))
    recorded = json.dumps([engine.api.history(builder), engine.image(builder)["Config"]])
    for trace in ("certificates.pem", "pip.conf", "::proxy", "_proxy", "copy host"):
        assert trace not in (seen + recorded).lower()


def test_a_failed_build_streams_its_output_and_had_the_proxy_settings(
    image, engine, new_forge, monkeypatch
):
    monkeypatch.setenv("no_proxy", "seen-by-the-build")
    forge = new_forge()

    def fill(tar):
        context.add_text(tar, "Dockerfile", f"FROM {image}\nRUN echo $no_proxy; exit 3\n")

    with pytest.raises(BuildError, match="returned a non-zero code: 3"):
        build(forge, engine, "Build", fill)
    assert "seen-by-the-build" in forge.reporter.notes
