"""One step of a search: builds a commit with the recipe's patches, and runs the command on it."""

import contextlib
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml
from msgspec import Struct

from rocforge.core import process
from rocforge.core.errors import BuildError
from rocforge.inputs import recipes
from rocforge.inputs.patches import stack
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import unpacking
from rocforge.store import entries
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind
from rocforge.toolchain import environment, links
from rocforge.toolchain.build import build
from rocforge.toolchain.plan import resolve

_CANNOT_TELL = 125  # as for `git bisect run`
_STOPPED = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_KINDS = (Kind.UNPACKED, Kind.SOURCES, Kind.PATCHED, Kind.BUILDS, Kind.TOOLCHAINS)


class Verdict(Struct):
    word: Literal["good", "bad", "skip"]
    reason: str


@dataclass(frozen=True)
class Trial:
    forge: Forge
    recipe: Recipe
    url: str
    command: Sequence[str]
    folder: Path
    on_line: Callable[[str], None]

    def run(self, commit: str) -> Verdict:
        recipe = self._pinned_to(commit)
        with self._leaving_nothing(recipe) as made:
            try:
                binaries = resolve(self.forge, recipe).binaries
                patched = binaries.stack.attempt(self.forge)
                parts = unpacking.ensure_parts(self.forge, patched.source, patched.names)
                made += [self.forge.store.path(*binaries.entry), *parts.values(), patched.entry]
                made += [patched.pristine, patched.tree]
                made += [build(self.forge, recipe).prefix]
            except stack.ConflictError as error:
                return Verdict("skip", str(error))
            except BuildError as error:
                if isinstance(error, process.CommandError) and error.cause:
                    raise  # the machine's fault, not the commit's
                self.forge.reporter.warn(error.with_hint())
                return Verdict("skip", "it does not build")
            return self._judge(recipe, commit)

    def _pinned_to(self, commit: str) -> Recipe:
        """A recipe of its own, so that the link to the user's toolchain stays where it is."""
        source = {"git": self.url, "ref": commit}
        pinned = {"extends": str(self.recipe.path), "source": [source], "base": None}
        (self.folder / "bisect.yaml").write_text(yaml.safe_dump(pinned))
        return recipes.load(str(self.folder / "bisect.yaml"), project=self.recipe.project)

    def _judge(self, recipe: Recipe, commit: str) -> Verdict:
        env = environment.variables(self.forge, recipe) | {
            "ROCFORGE_HOME": str(self.forge.settings.home),
            "ROCFORGE_BISECT_RECIPE": str(recipe.path),
            "ROCFORGE_BISECT_COMMIT": commit,
        }
        code = process.run(self.command, env=env, on_line=self.on_line, check=False).exit_code
        if -code in _STOPPED or code - 128 in _STOPPED:
            raise BuildError(
                f"the command was stopped at {commit}, which says nothing about that commit",
                "run the same search again to resume it",
            )
        ending = f"died of signal {-code}" if code < 0 else f"exited with {code}"
        word: Literal["good", "bad"] = "bad" if code else "good"
        return Verdict("skip" if code == _CANNOT_TELL else word, f"the command {ending}")

    @contextlib.contextmanager
    def _leaving_nothing(self, recipe: Recipe) -> Iterator[list[Path]]:
        """Each commit costs gigabytes. Of the entries named, those that are new are removed."""
        store = self.forge.store
        older = {entry for kind in _KINDS for entry in (store.root / kind).glob("*")}
        made = [store.path(*link(recipe)) for link in (links.to_toolchain, links.to_project)]
        try:
            yield made
        finally:
            store.holds.release(*made)
            for entry in (entry for entry in made if entry not in older):
                entries.remove(store, entry)
