"""Drives `git bisect` over a git source, in a repository of its own."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core import process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import patches
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import git
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.workflows.bisect.trial import Trial, Verdict

_FORMAT = 1


@dataclass(frozen=True)
class Request:
    recipe: Recipe
    good: str
    bad: str
    command: Sequence[str]


def search(
    forge: Forge, request: Request, on_line: Callable[[str], None], restart: bool = False
) -> list[str]:
    """The first bad commit and its subject; or several, if skipped ones hide which it is."""
    spec = request.recipe.spec
    if not (url := next((source.git for source in spec.source if source.git), "")):
        raise UsageError(
            f"the recipe {request.recipe.name} has no git source",
            "pass a --recipe that extends it with `source: {git: URL_OR_FOLDER, ref: main}`",
        )
    stack = [[patch.name, patch.sha256] for patch in patches.load(request.recipe)]
    history, (good, bad) = git.history(forge, url, [request.good, request.bad])
    if good == bad or _git(history, "merge-base", "--is-ancestor", good, bad).exit_code:
        raise UsageError(
            f"{request.good} does not come before {request.bad}",
            "--good must be an ancestor of --bad; for a release's tag, take `git merge-base`",
        )
    key = key_of(_FORMAT, msgspec.to_builtins(spec), stack, good, bad, request.command, Path.cwd())
    with forge.store.lock(Kind.BISECTIONS, key), forge.store.scratch() as repository:
        folder = forge.store.folder(Kind.BISECTIONS, key)
        trial = Trial(forge, request.recipe, url, request.command, folder, on_line)
        judge = _Judge(forge, history, trial, folder / "verdicts.json", restart)
        for commit, ref, wanted in ((good, request.good, "good"), (bad, request.bad, "bad")):
            if (found := judge.verdict(commit)).word != wanted:
                judge.forget(commit)
                hint = "check the command" if found.word != "skip" else "choose another commit"
                raise BuildError(f"{ref} was given as {wanted}, but {found.reason}", hint)
        suspects = _narrow(repository, history, good, bad, judge)
        judge.forget()  # the next search may follow a change to what the command runs
    return [_title(history, commit) for commit in suspects]


class _Judge:
    """Remembers each verdict. A search resumes by asking git the same questions again."""

    def __init__(self, forge: Forge, history: Path, trial: Trial, file: Path, restart: bool):
        self._forge = forge
        self._history = history
        self._trial = trial
        self._file = file
        self._verdicts: dict[str, Verdict] = {}
        if file.exists() and not restart:
            self._verdicts = msgspec.json.decode(file.read_bytes(), type=dict[str, Verdict])
        if self._verdicts:
            forge.reporter.note(f"Resuming after {len(self._verdicts)} commits; see --restart")

    def verdict(self, commit: str, outlook: str = "") -> Verdict:
        if commit not in self._verdicts:
            self._forge.reporter.note(f"Trying {_title(self._history, commit)}{outlook}")
            self._verdicts[commit] = self._trial.run(commit)
            self._keep()
        found = self._verdicts[commit]
        self._forge.reporter.note(f"{commit[:12]}: {found.word}, as {found.reason}")
        return found

    def forget(self, commit: str = "") -> None:
        """One verdict, or all."""
        self._verdicts = {c: v for c, v in self._verdicts.items() if commit and c != commit}
        self._keep()

    def _keep(self) -> None:
        trees.write_whole(self._file, msgspec.json.encode(self._verdicts))


def _narrow(repository: Path, history: Path, good: str, bad: str, judge: _Judge) -> list[str]:
    process.run(["git", "init", "--quiet", "--bare", repository], env=git.NO_SETTINGS)
    (repository / "objects/info/alternates").write_text(f"{history / 'objects'}\n")
    if (history / "shallow").exists():
        (repository / "shallow").write_bytes((history / "shallow").read_bytes())
    _git(repository, "update-ref", "HEAD", bad)
    answer = _git(repository, "bisect", "start", "--no-checkout", bad, good)
    while not answer.exit_code and answer.stdout.startswith("Bisecting:"):
        commit = _git(repository, "rev-parse", "BISECT_HEAD").stdout.strip()
        steps = re.search(r"roughly (\d+) step", answer.stdout)
        word = judge.verdict(commit, f" (about {steps[1]} more after it)" if steps else "").word
        answer = _git(repository, "bisect", word, commit)
    suspects = re.findall(r"(?m)^([0-9a-f]{40,})(?: is the first .*)?$", answer.stdout)
    if not suspects:
        raise process.CommandError(answer)
    return suspects


def _title(history: Path, commit: str) -> str:
    return _git(history, "show", "--no-patch", "--format=%H %s", commit).stdout.strip()


def _git(repository: Path, *arguments: str) -> process.Result:
    env = git.NO_SETTINGS | git.IDENTITY | {"GIT_DIR": str(repository)}
    return process.run(["git", *arguments], cwd=repository, env=env, check=False)
