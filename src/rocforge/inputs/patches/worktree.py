"""A git work tree in which one patch is edited.

Everything here goes through an index of its own, so that the user's index and files stay as they
are.
"""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from rocforge.core import documents, process
from rocforge.core.errors import UsageError
from rocforge.inputs.patches.diffs import Commit
from rocforge.inputs.sources import git
from rocforge.store import trees

FORMAT = 1
RECIPE = "edit.yaml"
BRANCH = "edit"

_RECORD = ".git/rocforge.json"
_EXCLUDE = ".git/info/exclude"
_IGNORED = (
    *(f"/{RECIPE}", "*.rej", "*.orig", "*~", ".*.sw?", ".cache/", "/compile_commands.json"),
    *("__pycache__/", ".DS_Store", ".idea/", ".vscode/"),
)


class Record(msgspec.Struct):
    schema: int
    name: str
    recipe: str
    project: str  # a folder of the project in which names are looked up
    folders: list[str]  # of the source, besides MLIR's
    tests: list[str] = []
    base: str = ""  # the commit that has the patches below
    inputs: str = ""  # a key for the source, those patches and this one, while the tree matches it
    saved: str = ""  # the id of the files as they were last opened or saved
    head: str = ""  # the commit at that time
    branch: str = BRANCH  # and its branch

    def __post_init__(self) -> None:
        documents.check_format(self.schema, FORMAT)


def is_one(folder: Path) -> bool:
    return (folder / _RECORD).is_file()


class WorkTree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def create(self) -> None:
        self.git("init", "--quiet", "--template=", f"--initial-branch={BRANCH}")
        self.git("config", "core.looseCompression", "1")
        trees.vacate(self.root / _EXCLUDE).write_text("\n".join([*_IGNORED, ""]))
        # Bytes stay as they are, whatever core.autocrlf and the source's own attributes say.
        (self.root / ".git/info/attributes").write_text("* -text -filter -ident\n")

    def record(self) -> Record:
        try:
            return msgspec.json.decode((self.root / _RECORD).read_bytes(), type=Record)
        except msgspec.DecodeError as error:
            raise UsageError(f"{self.root / _RECORD}: {error}") from None

    def keep(self, record: Record) -> None:
        trees.write_whole(self.root / _RECORD, msgspec.json.encode(record))

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        check: bool = False,
    ) -> process.Result:
        places = {
            "GIT_DIR": str(self.root / ".git"),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.root / ".git/index"),
        }
        env = {**git.NO_SETTINGS, **git.IDENTITY, **places, **(env or {})}
        return process.run(["git", *arguments], cwd=self.root, env=env, stdin=[stdin], check=check)

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self.run(*arguments, stdin=stdin, env=env, check=True).stdout.strip()

    def snapshot(self) -> str:
        """The id of the files as they stand: committed, changed or new.

        A .gitignore has no say in it: LLVM's own hide files that a patch may well add.
        """
        ignored = [f"--exclude={pattern}" for pattern in _IGNORED]
        if (self.root / _EXCLUDE).is_file():
            ignored.append(f"--exclude-from={_EXCLUDE}")
        with self.own_index() as env:
            shutil.copy2(self.root / ".git/index", env["GIT_INDEX_FILE"])  # knows what is unchanged
            self.git("add", "--update", env=env)
            # Quoted, the names are ASCII whatever they hold, and git reads them back.
            listing = ["-c", "core.quotePath=true", "ls-files", "--others", *ignored]
            names = self.run(*listing, env=env, check=True).stdout
            if nested := re.search(r'(?m)^.*/"?$', names):
                raise UsageError(
                    f"{self.root / nested[0]} is a git repository, whose files a patch cannot hold",
                    f"delete its .git, or list it in {self.root / _EXCLUDE}",
                )
            if names:
                self.git("update-index", "--add", "--stdin", stdin=names.encode(), env=env)
            return self.git("write-tree", env=env)

    def files_of(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def read(self, files: str, name: str) -> bytes | None:
        """The content of one of these files, if it is there."""
        with tempfile.TemporaryDirectory() as folder:  # as a source need not be UTF-8
            env = {"GIT_WORK_TREE": folder}
            unpacked = self.run("-C", folder, "unpack-file", f"{files}:{name}", env=env)
            if unpacked.exit_code:
                return None
            return Path(folder, unpacked.stdout.strip()).read_bytes()

    def diff(self, old: str, new: str, *options: str) -> bytes:
        return self.output_of("diff-tree", "-p", "--binary", "--find-renames", *options, old, new)

    def output_of(self, command: str, *arguments: str) -> bytes:
        """Through a file, as a source need not be UTF-8."""
        with tempfile.NamedTemporaryFile() as file:
            self.git(command, f"--output={file.name}", *arguments)
            return Path(file.name).read_bytes()

    def applied(self, diff: bytes, files: str, *options: str) -> str | None:
        """The id of these files with the diff, unless it conflicts."""
        with self.own_index() as env:
            self.git("read-tree", files, env=env)
            command = ["apply", "--cached", "--whitespace=nowarn", *options]
            if diff and self.run(*command, stdin=diff, env=env).exit_code:
                return None
            return self.git("write-tree", env=env)

    def merged(self, old: str, new: str, onto: str) -> str | None:
        """The id of `onto` with what changed from `old` to `new`, unless that conflicts."""
        return self.applied(self.diff(old, new, "--full-index"), onto, "--3way")

    def commit(self, files: str, parent: str | None, like: Commit) -> str:
        env = {"GIT_AUTHOR_DATE": like.date} if re.search(r"\d:\d\d .*\d{4}", like.date) else {}
        if author := re.fullmatch(r'"?(.*\w.*?)"? *<(.+)>', like.author):
            env |= {"GIT_AUTHOR_NAME": author[1], "GIT_AUTHOR_EMAIL": author[2]}
        parents = ["-p", parent] if parent else []
        message = f"{like.message}\n".replace("\0", "").encode()
        return self.git("commit-tree", *parents, files, stdin=message, env=env)

    def described(self, commit: str) -> Commit:
        """Its message and author."""
        fields = self.git("show", "--no-patch", "--format=%aD%n%an <%ae>%n%B", commit) + "\n"
        date, author, message = fields.split("\n", 2)
        return Commit(b"", message.strip(), author, date)

    @contextlib.contextmanager
    def own_index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory() as folder:
            yield {"GIT_INDEX_FILE": f"{folder}/index"}
