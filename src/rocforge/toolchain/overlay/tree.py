"""One state of the source, the base's or the patched one, with its graph and generated code."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from rocforge.bases.base import ROOT, Changes
from rocforge.core import cmake, process
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain.overlay.baseline import includes_of
from rocforge.toolchain.overlay.configuring import Configuration
from rocforge.toolchain.overlay.graph import Generate
from rocforge.toolchain.overlay.includes import Includes
from rocforge.toolchain.overlay.plan import Baseline
from rocforge.toolchain.overlay.workspace import Workspace

GONE = "gone"  # in place of the digest of a file that a patch removes


class Tree:
    """Whatever is made from it is keyed by the changed files that may go into it.

    The rest is the base's, and is covered by the workspace's identity. So no header is hashed.
    """

    def __init__(
        self,
        work: Workspace,
        changes: Changes,
        configuration: Configuration,
        baseline: Baseline,
        includes: Includes,
    ) -> None:
        self.work = work
        self.configuration = configuration
        self.graph = configuration.graph
        self.baseline = baseline
        self.includes = includes
        self.makers = {output: each for each in self.graph.generates for output in each.outputs}
        self.changed: dict[str, Path | None] = {}  # what differs from the base's, and its file
        self.compared: set[Entry] = set()  # the generated files that it took to find that out
        self._changes = changes
        # file -> the changed files that it may read, with their digests
        self._reaches: dict[str, dict[str, str]] = defaultdict(dict)
        self.is_new: Collection[Generate] = ()  # commands that the base's graph lacks

    def check_out(self) -> None:
        self.work.check_out(self._changes)
        self.configuration.place(self.work)

    def add_changes(self, files: Mapping[str, tuple[Path | None, str]]) -> None:
        """Takes note of files that differ from the base's: for each, where it is and its digest."""
        for name, (path, _) in files.items():
            self.changed[name] = path
            self.includes.add(name, includes_of(path) if path else [])
        self.reads(files)
        for name, (_, digest) in files.items():
            for reader in self.includes.readers(name):
                self._reaches[reader][name] = digest

    @property
    def reached(self) -> Collection[str]:
        """The changed files, and all that may read one."""
        return self._reaches.keys()

    def changes_in(self, names: Iterable[str]) -> dict[str, str]:
        """The digests of the changed files that these may read."""
        return {k: v for name in names for k, v in self._reaches.get(name, {}).items()}

    def reads(self, names: Iterable[str]) -> set[str]:
        """These files, and all that they may read."""
        return self.includes.explore(names, lambda name: includes_of(self.work.root / name))

    def is_affected(self, command: Generate) -> bool:
        return command in self.is_new or bool(self.changes_in(command.inputs))

    def entry_of(self, command: Generate) -> Entry | None:
        """Where a command's outputs are stored. None if the base has them."""
        if not self.is_affected(command) and self.baseline.shipped.keys() >= {*command.outputs}:
            return None
        key = key_of(self.work.identity, command.command, self.changes_in(command.inputs))
        return Entry(Kind.GENERATED, key)

    def commands_for(self, names: Iterable[str]) -> list[Generate]:
        return list(
            dict.fromkeys(self.makers[name] for name in sorted(names) if name in self.makers)
        )

    def lacks(self, commands: Iterable[Generate]) -> list[Generate]:
        """The commands whose outputs neither the base, the store nor the cache has."""
        store = self.work.forge.store
        return [c for c in commands if (entry := self.entry_of(c)) and not store.find(*entry)]

    def outputs_of(self, command: Generate) -> dict[str, tuple[Path, str]]:
        """The file and the digest of each output of a command that is not lacking."""
        if entry := self.entry_of(command):
            folder, names = self.work.forge.store.path(*entry), {n: n for n in command.outputs}
        else:
            folder, names = self.work.base.prefix, self.baseline.shipped
        files = self.work.forge.store.inventories[folder]
        return {n: (folder / names[n], files[names[n]].content) for n in command.outputs}

    def generate(self, title: str, commands: Sequence[Generate]) -> None:
        """Puts these commands' outputs into the workspace, where this tree must be checked out."""
        if lacking := self.lacks(commands):
            inputs = self.reads(name for command in lacking for name in command.inputs)
            self.generate(title, self.commands_for(inputs))
            with self.work.forge.step(title) as step:
                run = functools.partial(self._run_all, step)
                step.within_memory(lambda jobs: run(lacking, jobs), self.work.forge.settings.jobs)
        for command in commands:
            for name, (file, _) in self.outputs_of(command).items():
                self.work.place(file, name)

    def run(self, step: Step, command: Generate) -> dict[str, bytes]:
        """Runs one command in the workspace, and returns what it wrote."""
        root, plain = self.work.root, bytes(self.work.plain)
        files = {name: trees.vacate(root / name) for name in command.outputs}
        folder = command.command.split()[1].removeprefix(f"{ROOT}/")  # after "cd"
        (root / folder).mkdir(parents=True, exist_ok=True)
        step.run(["sh", "-c", self.work.expand(command.command)], env=cmake.CLANG_ENVIRONMENT)
        return {name: file.read_bytes().replace(plain + b"/", b"") for name, file in files.items()}

    def _run_all(self, step: Step, commands: Sequence[Generate], jobs: int) -> None:
        def ensure(command: Generate) -> None:
            def make(folder: Path) -> None:
                for name, content in self.run(step, command).items():
                    trees.vacate(folder / name).write_bytes(content)

            entry = self.entry_of(command)
            assert entry
            self.work.forge.store.ensure(*entry, make)
            step.advance()

        step.set_count(0, len(commands))
        process.in_parallel(ensure, commands, jobs)
