"""Has the engine build or pull one image, and passes on what it says meanwhile."""

import io
import tarfile
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rocforge.containers import network
from rocforge.containers.engine import Engine
from rocforge.errors import BuildError, UnavailableError
from rocforge.forge import Forge


def build(
    forge: Forge,
    engine: Engine,
    title: str,
    fill: Callable[[tarfile.TarFile], None],
    *,
    arguments: Mapping[str, str] | None = None,
    **options: Any,
) -> str:
    """Returns the image's id. `fill` writes the context, and `options` are the SDK's."""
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


def label(engine: Engine, image: str, tag: str, labels: dict[str, str]) -> None:
    with engine.calling(f"label {tag}"):
        dockerfile = io.BytesIO(f"FROM {image}\n".encode())
        chunks = engine.api.build(
            fileobj=dockerfile, tag=tag, labels=labels, rm=True, forcerm=True, decode=True
        )
        _follow(chunks, lambda _: None, "")


def pull(forge: Forge, engine: Engine, name: str) -> None:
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
