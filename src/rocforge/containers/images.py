"""rocforge's images, each tagged by a hash of its inputs and built only if that tag is missing."""

import contextlib
import functools
import io
import json
import shlex
import tarfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rocforge.bases.prefix import Toolchain
from rocforge.containers import bootstrap, container, context, network
from rocforge.containers.engine import Engine
from rocforge.core.errors import BuildError, UnavailableError
from rocforge.inputs.sources import mirror
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of
from rocforge.store.kinds import Kind

_LOGIC_VERSION = 1
_OWN_FILES = ("Dockerfile", "download.sh")
_LIST_PACKAGES = ["dpkg-query", "--show", "--showformat=${Package} ${Version}\n"]


class Images:
    """With `fresh`, neither a tagged image nor the engine's layer cache is used."""

    def __init__(self, forge: Forge, engine: Engine) -> None:
        self._forge = forge
        self._engine = engine

    def stage(self, name: str, fresh: bool = False) -> str:
        """The tag of the `runtime` or the `builder` image. Neither depends on a recipe."""
        return self._ensure(name, self._key, {}, {}, fresh)

    def dev(self, recipe: str, toolchain: Toolchain, dialect: Path, fresh: bool = False) -> str:
        """The two keep their places in a store, as the dialect's RPATH is relative."""
        stored = {
            f"store/toolchains/{toolchain.key}": toolchain.prefix,
            f"store/dialects/{dialect.name}": dialect,
        }
        base = toolchain.manifest().base
        labels = {
            "recipe": recipe,
            "toolchain": toolchain.key,
            "toolchain.packages": json.dumps(
                {p.name: p.version for p in (base.packages if base else ())}
            ),
        }
        key = key_of(self._key, recipe, list(stored), context.own_digest())
        return self._ensure("dev", key, context.own_files() | stored, labels, fresh)

    def mark_latest(self, tag: str) -> None:
        """A name that stays the same, for devcontainer.json. rocforge itself never uses it."""
        with self._engine.calling(f"tag {tag}"):
            self._engine.api.tag(tag, tag.partition(":")[0], "latest", force=True)

    @functools.cached_property
    def base(self) -> dict[str, Any]:
        """By default the host's own Debian release, so that the two share their toolchains."""
        name = self._forge.settings.base_image or f"debian:{mirror.host_suite()}-slim"
        if name == "bootstrap":
            name = self._bootstrap()
        elif not self._engine.image(name):
            self._require_online(name)
            _pull(self._forge, self._engine, name)
        found = self._engine.image(name)
        assert found
        return found | {"Name": name}

    @functools.cached_property
    def _key(self) -> str:
        files = [file_digest(context.DOCKER / name) for name in _OWN_FILES]
        return key_of(_LOGIC_VERSION, self.base["Id"], files, context.requirements())

    def _ensure(
        self,
        stage: str,
        key: str,
        trees: Mapping[str, Path],
        labels: Mapping[str, str],
        fresh: bool,
    ) -> str:
        tag = f"rocforge-{stage}:{key}"
        if not fresh and self._engine.image(tag):
            return tag
        with self._forge.store.lock(Kind.IMAGES, key):
            if fresh or not self._engine.image(tag):
                self._require_online(tag)
                image = build(
                    self._forge,
                    self._engine,
                    f"Build the {stage} image",
                    functools.partial(self._write_context, trees),
                    arguments={"BASE": self.base["Id"]},
                    target=stage,
                    nocache=fresh,
                )
                self._label(image, tag, {"stage": stage, **labels})
        return tag

    def _write_context(self, trees: Mapping[str, Path], tar: tarfile.TarFile) -> None:
        files, variables = network.settings()
        exports = (variables | network.pip_variables()).items()
        files["environment"] = "".join(f"export {n}={shlex.quote(v)}\n" for n, v in exports)
        with contextlib.suppress(UnavailableError):  # the base image has a mirror of its own
            files["sources.list"] = mirror.find(self._forge.settings).sources_list("SUITE")
        for name, text in files.items():
            context.add_text(tar, f"host/{name}", text)
        for stage, text in context.requirements().items():
            context.add_text(tar, f"{stage}.txt", text)
        for name, path in {**{n: context.DOCKER / n for n in _OWN_FILES}, **trees}.items():
            context.add_tree(tar, name, path)

    def _label(self, image: str, tag: str, labels: Mapping[str, str]) -> None:
        """A step of its own, as the versions are known only once the image exists."""
        job = container.Job(image, _LIST_PACKAGES)
        listing = container.output_of(self._forge, self._engine, job)
        labels = {
            **labels,
            "base": self.base["Name"],
            "base.digest": (self.base.get("RepoDigests") or [self.base["Id"]])[0].split("@")[-1],
            "packages": json.dumps(dict(map(str.split, listing.splitlines()))),
        }
        _set_labels(
            self._engine, image, tag, {f"rocforge.{name}": text for name, text in labels.items()}
        )

    def _bootstrap(self) -> str:
        dockerfile = context.DOCKER / "bootstrap.Dockerfile"
        key = key_of(_LOGIC_VERSION, mirror.host_suite(), file_digest(dockerfile))
        tag = f"rocforge-base:{key}"
        with self._forge.store.lock(Kind.IMAGES, key):
            if not self._engine.image(tag):
                self._require_online(tag)
                with self._forge.store.scratch() as scratch:
                    bootstrap.write_root(self._forge, scratch / "root.tar")

                    def fill(tar: tarfile.TarFile) -> None:
                        context.add_tree(tar, "Dockerfile", dockerfile)
                        context.add_tree(tar, "root.tar", scratch / "root.tar")

                    build(self._forge, self._engine, "Build the base image", fill, tag=tag)
        return tag

    def _require_online(self, image: str) -> None:
        if self._forge.settings.offline:
            raise UnavailableError(
                f"the engine lacks the image {image}, and ROCFORGE_OFFLINE is set",
                "run `rocforge image` once without it",
            )


def build(
    forge: Forge,
    engine: Engine,
    title: str,
    fill: Callable[[tarfile.TarFile], None],
    *,
    arguments: Mapping[str, str] | None = None,
    **options: Any,
) -> str:
    """Has the engine build an image, and returns its id. `fill` writes the context."""
    with forge.step(title) as step, forge.store.scratch() as scratch:

        def show(text: str) -> None:
            step.log(text)
            if text.strip():
                forge.reporter.note(text.rstrip())

        with tarfile.open(scratch / "context.tar", "w") as tar:
            fill(tar)
        with (scratch / "context.tar").open("rb") as context, engine.calling("build an image"):
            chunks = engine.api.build(
                fileobj=context,
                custom_context=True,
                # The engine keeps proxy arguments out of an image's history.
                buildargs={**network.proxies(), **(arguments or {})},
                network_mode="host",
                rm=True,
                forcerm=True,
                decode=True,
                **options,
            )
            return _follow(chunks, show, f"the full output is in {step.log_path}")


def _set_labels(engine: Engine, image: str, tag: str, labels: dict[str, str]) -> None:
    with engine.calling(f"label {tag}"):
        dockerfile = io.BytesIO(f"FROM {image}\n".encode())
        chunks = engine.api.build(
            fileobj=dockerfile, tag=tag, labels=labels, rm=True, forcerm=True, decode=True
        )
        _follow(chunks, lambda _: None, "")


def _pull(forge: Forge, engine: Engine, name: str) -> None:
    hint = "check ROCFORGE_BASE_IMAGE, or set it to `bootstrap`, which needs only a Debian mirror"
    try:
        with forge.step(f"Pull {name}") as step, engine.calling(f"pull {name}"):
            for chunk in engine.api.pull(name, stream=True, decode=True):
                if "error" in chunk:
                    raise BuildError(f"cannot pull {name}: {chunk['error']}")
                if not chunk.get("progress"):
                    step.log(f"{chunk.get('id', '')} {chunk.get('status', '')}\n")
    except BuildError as error:
        raise UnavailableError(str(error), hint) from None


def _follow(chunks: Iterable[dict[str, Any]], show: Callable[[str], None], hint: str) -> str:
    """A build that fails still answers 200, with the error as one of its chunks."""
    image, line = "", ""
    for chunk in chunks:
        *whole, line = (line + chunk.get("stream", "")).split("\n")
        for text in whole:
            show(text + "\n")
        if "error" in chunk:
            raise BuildError(f"the image did not build: {chunk['error'].strip()}", hint)
        image = chunk.get("aux", {}).get("ID", image)
    if not image:
        raise BuildError("the engine ended the build without an image", hint)
    return image
