"""Where a patch's paths start, and how to write them from the root of llvm-project and back."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from rocforge.core.errors import UsageError
from rocforge.inputs.patches import diffs
from rocforge.inputs.recipes.schema import PatchEntry

# Takes a name, and the first part that git gives it: a/, b/, or none as on a `rename` line.
_Rename = Callable[[bytes, bytes], bytes]

_NAME_LINE = re.compile(
    rb"(?m)^(--- |\+\+\+ |(?:rename|copy) (?:from|to) )(.*?)(?=\t| +\d{4}-\d\d-\d\d \d\d:|\r?$)"
)
_GIT_LINE = re.compile(rb"(?m)^diff --git (.*?)(?=\r?$)")
_SIDES = {b"--- ": b"a/", b"+++ ": b"b/"}


class LevelError(UsageError):
    """A name in a patch cannot be written at a level."""


@dataclass(frozen=True)
class Level:
    """What `git apply` calls --directory and -p."""

    directory: str = ""
    strip: int = 1
    is_stated: bool = False  # by the recipe or a series

    @classmethod
    def of(cls, entry: PatchEntry) -> "Level":
        is_stated = entry.directory is not None or entry.strip is not None
        directory = os.path.normpath(entry.directory or ".")
        strip = 1 if entry.strip is None else entry.strip
        return cls("" if directory == "." else directory, strip, is_stated)

    @property
    def is_usual(self) -> bool:
        return (self.directory, self.strip) == ("", 1)

    def as_written(self) -> dict[str, str | int]:
        """As a recipe states it."""
        directory = {"directory": self.directory or "."} if self.directory or self.is_usual else {}
        return {**directory, **({"strip": self.strip} if self.strip != 1 else {})}

    def to_root(self, text: bytes, patch_name: str) -> bytes:
        """The patch as `git diff` would have written it at the root."""
        if self.is_usual:
            return text

        def rename(name: bytes, side: bytes) -> bytes:
            parts = re.split(b"/+", name)
            kept = parts[self.strip if side else max(self.strip - 1, 0) :]
            if not (kept and kept[0]):
                raise LevelError(
                    f"the patch {patch_name} names {os.fsdecode(name)}, "
                    f"which is no path in the source with strip: {self.strip}",
                    "correct `strip`, which counts the folders to take off the front, as -p does",
                )
            return side + self._folder + b"/".join(part for part in kept if part != b".")

        result = _renamed(text, rename)
        each = [_renamed(commit.diff, rename) for commit in diffs.commits(text)]
        if each != [commit.diff for commit in diffs.commits(result)]:
            raise LevelError(
                f"the patch {patch_name} is an encoded mail, which must be made at the root",
                "decode it with `git mailinfo`, or write it anew with `git format-patch`",
            )
        return result

    def from_root(self, text: bytes, patch_name: str, like: bytes = b"") -> bytes:
        """The reverse of `to_root`. What `strip` takes off is spelt as in the patch `like`."""
        if self.is_usual:
            return text
        names = (name for sign, name in _NAME_LINE.findall(like) if sign in _SIDES)
        spelt = [re.split(b"/+", name.strip(b'"')) for name in names if name != b"/dev/null"]
        model = next((parts for parts in spelt if len(parts) > self.strip), [b"src"] * self.strip)
        stripped = b"".join(part + b"/" for part in model[1 : self.strip])

        def rename(name: bytes, side: bytes) -> bytes:
            path = name.removeprefix(side)
            if not path.startswith(self._folder):
                raise LevelError(
                    f"{patch_name} is listed with directory: {self.directory}, and so cannot "
                    f"change {os.fsdecode(path)}. Nothing was saved",
                    "undo that change, and make it in another patch",
                )
            return (side if self.strip else b"") + stripped + path.removeprefix(self._folder)

        return _renamed(text, rename)

    @property
    def _folder(self) -> bytes:
        return os.fsencode(f"{self.directory}/") if self.directory else b""


USUAL = Level()


def _renamed(text: bytes, rename: _Rename) -> bytes:
    """Changes the names in each file's header. A line in a hunk may look like one, and stays."""

    def with_quotes(name: bytes, side: bytes) -> bytes:
        if name.startswith(b'"') and name.endswith(b'"'):
            return b'"%s"' % rename(name[1:-1], side)
        return name if name == b"/dev/null" else rename(name, side)

    def git_line(line: re.Match[bytes]) -> bytes:
        old, new = _both_names(line[1], line.string)
        return b"diff --git %s %s" % (with_quotes(old, b"a/"), with_quotes(new, b"b/"))

    def name_line(line: re.Match[bytes]) -> bytes:
        return line[1] + with_quotes(line[2], _SIDES.get(line[1], b""))

    lines = diffs.split_lines(text)
    for start, file in diffs.located_files(text):
        header = _NAME_LINE.sub(name_line, _GIT_LINE.sub(git_line, file.header))
        changed = diffs.split_lines(header)
        lines[start : start + len(changed)] = changed
    return b"".join(lines)


def _both_names(names: bytes, header: bytes) -> tuple[bytes, bytes]:
    """Splits a `diff --git` line. A name may hold spaces, and both hold as many unless it moves."""
    words = names.split(b" ")
    moved = re.search(rb"(?m)^(?:rename|copy) from (.*)", header)
    count = moved[1].count(b" ") + 1 if moved else len(words) // 2
    return b" ".join(words[:count]), b" ".join(words[count:])
