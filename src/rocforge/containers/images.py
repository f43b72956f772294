"""rocforge's images, each tagged by a hash of its inputs and built only if that tag is missing."""

import contextlib
import functools
import json
import shlex
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocforge.containers import bootstrap, container, context, image_build, network
from rocforge.containers.engine import Engine
from rocforge.errors import UnavailableError
from rocforge.forge import Forge
from rocforge.sources import mirror
from rocforge.store.keys import file_digest, key_of
from rocforge.toolchain import Toolchain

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
        base = toolchain.manifest().get("base", {}).get("packages", [])
        labels = {
            "recipe": recipe,
            "toolchain": toolchain.key,
            "toolchain.packages": json.dumps({p["name"]: p["version"] for p in base}),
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
            image_build.pull(self._forge, self._engine, name)
        found = self._engine.image(name)
        assert found
        return found | {"Name": name}

    @functools.cached_property
    def _key(self) -> str:
        files = [context.LOCK, *(context.DOCKER / name for name in _OWN_FILES)]
        return key_of(_LOGIC_VERSION, self.base["Id"], list(map(file_digest, files)))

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
        with self._forge.store.lock("images", key):
            if fresh or not self._engine.image(tag):
                self._require_online(tag)
                image = image_build.build(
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
        image_build.label(
            self._engine, image, tag, {f"rocforge.{name}": text for name, text in labels.items()}
        )

    def _bootstrap(self) -> str:
        dockerfile = context.DOCKER / "bootstrap.Dockerfile"
        key = key_of(_LOGIC_VERSION, mirror.host_suite(), file_digest(dockerfile))
        tag = f"rocforge-base:{key}"
        with self._forge.store.lock("images", key):
            if not self._engine.image(tag):
                self._require_online(tag)
                with self._forge.store.scratch() as scratch:
                    bootstrap.write_root(self._forge, scratch / "root.tar")

                    def fill(tar: tarfile.TarFile) -> None:
                        context.add_tree(tar, "Dockerfile", dockerfile)
                        context.add_tree(tar, "root.tar", scratch / "root.tar")

                    image_build.build(
                        self._forge, self._engine, "Build the base image", fill, tag=tag
                    )
        return tag

    def _require_online(self, image: str) -> None:
        if self._forge.settings.offline:
            raise UnavailableError(
                f"the engine lacks the image {image}, and ROCFORGE_OFFLINE is set",
                "run `rocforge image` once without it",
            )
