"""Reads patch files as people save them, into commits, files and hunks."""

import codecs
import io
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.core.text import decode, encode

MAX_BYTES = 20_000_000

_MAX_NOTE_BYTES = 1000
_COVER_LETTER = re.compile(rb"^Subject: \[[^]\n]*\b0+/\d+\]", re.MULTILINE)
_MAIL_SEPARATOR = re.compile(rb"^From \S+ +\w{3} \w{3} +\d+ \d\d:.*\n", re.MULTILINE)
_MAIL_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?Subject: ")
_DIFF_START = re.compile(rb"^(?:diff -|Index: |--- .*\n\+\+\+ )", re.MULTILINE)
_HUNK_HEADER = re.compile(rb"@@ -(\d{1,99})(?:,(\d{1,99}))? \+(\d{1,99})(?:,(\d{1,99}))? @@(.*)")
_GIT_HEADER = re.compile(rb"(?:old|new|deleted|copy|rename|similarity|dissimilarity|index) ")
_BLOB_IDS = re.compile(rb"^index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})\b", re.MULTILINE)
_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) ")  # how `diff -N` dates a missing file


@dataclass(frozen=True)
class Commit:
    diff: bytes
    message: str = ""
    author: str = ""  # as in a From header. Only a mail has it
    date: str = ""


@dataclass(frozen=True)
class Hunk:
    old_start: int  # the number of lines above it, before the change
    new_start: int  # and after
    lines: tuple[bytes, ...]  # each starts with a space, + or -, and has its line break
    heading: bytes = b""  # what follows the second @@: the function that it is in

    @cached_property
    def old(self) -> tuple[bytes, ...]:
        return tuple(line[1:] for line in self.lines if not line.startswith(b"+"))

    @cached_property
    def new(self) -> tuple[bytes, ...]:
        return tuple(line[1:] for line in self.lines if not line.startswith(b"-"))

    @cached_property
    def above(self) -> int:
        """The number of lines of context before the first change."""
        return next((n for n, line in enumerate(self.lines) if line[:1] != b" "), 0)

    @cached_property
    def below(self) -> int:
        return next((n for n, line in enumerate(self.lines[::-1]) if line[:1] != b" "), 0)

    @property
    def line(self) -> int:
        """As its header has it."""
        return self.old_start + bool(self.old)

    def __bytes__(self) -> bytes:
        numbers = (self.line, len(self.old), self.new_start + bool(self.new), len(self.new))
        header = (b"@@ -%d,%d +%d,%d @@ " % numbers + self.heading).rstrip()
        lines = (line if line.endswith(b"\n") else line + _NO_NEWLINE for line in self.lines)
        return header + b"\n" + b"".join(lines)

    def marked(self, sign: bytes) -> list[bytes]:
        return [line[1:] for line in self.lines if line.startswith(sign)]

    def reversed(self) -> "Hunk":
        signs = {b"+": b"-", b"-": b"+"}
        lines = tuple(signs.get(line[:1], b" ") + line[1:] for line in self.lines)
        return Hunk(self.new_start, self.old_start, lines, self.heading)


@dataclass(frozen=True)
class FileDiff:
    """Both names are empty where only git's header has them, as for a binary file."""

    old: str  # empty for a new file
    new: str  # empty for a deleted one
    header: bytes  # all but the hunks
    hunks: tuple[Hunk, ...] = ()
    blob_ids: tuple[str, ...] = ()  # of the old and the new file, if it has an `index` line

    def reversed(self) -> "FileDiff":
        """The header stays as it is, for `git apply --reverse`."""
        hunks = tuple(hunk.reversed() for hunk in self.hunks)
        return FileDiff(self.new, self.old, self.header, hunks, self.blob_ids[::-1])


def read(path: Path) -> bytes:
    """The file, without what an editor, a shell or a checkout on Windows did to it."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read the patch {path}: {error.strerror}",
            "a relative path starts at the file that holds it",
        ) from None
    if len(text) > MAX_BYTES:
        raise UsageError(
            f"the patch {path} is larger than the limit of {MAX_BYTES} bytes",
            "split it, or name a git branch that has it as the recipe's source",
        )
    try:
        return _with_unix_lines(encode(decode(text)))
    except UnicodeError as error:
        raise UsageError(f"the patch {path} is damaged: {error}", "save it as UTF-8") from None


def commits(text: bytes) -> list[Commit]:
    """One for a plain diff, and one for each mail with a diff: a cover letter is passed over."""
    parts = _MAIL_SEPARATOR.split(text)
    found = (_from_mail(part) if _MAIL_HEADERS.match(part) else _plain(part) for part in parts)
    return [commit for commit in found if commit.diff]


def files(diff: bytes) -> list[FileDiff]:
    """What the diff does to each file. Text between the files is passed over."""
    return [file for _, file in located_files(diff)]


def located_files(diff: bytes) -> list[tuple[int, FileDiff]]:
    """The same, each with the number of lines above its header."""
    lines, at, found = [*split_lines(diff), b"", b""], 0, []
    while lines[at]:
        start = at
        if lines[at].startswith(b"diff --git "):
            at += 1
            while _GIT_HEADER.match(lines[at]):
                at += 1
            if lines[at].startswith((b"GIT binary patch", b"Binary files ")):
                while lines[at] and not lines[at].startswith((b"diff ", b"--- ")):
                    at += 1
                found.append((start, _file_diff(lines[start:at], [])))
                continue
        if lines[at].startswith(b"--- ") and lines[at + 1].startswith(b"+++ "):
            at += 2
        if at == start:
            at += 1
            continue
        header, hunks = lines[start:at], []
        while numbers := _HUNK_HEADER.match(lines[at]):
            hunk, at = _hunk(numbers, lines, at + 1)
            hunks.append(hunk)
        if hunks or header[0].startswith(b"diff "):
            found.append((start, _file_diff(header, hunks)))
    return found


def with_names(file: FileDiff) -> FileDiff:
    """Gives a file with no hunks, such as a binary one, the name on its `diff --git` line."""
    if file.old or file.new:
        return file
    names = file.header.partition(b"\n")[0].removeprefix(b"diff --git ")
    name = _unquoted(names[len(names) // 2 + 1 :]).split("/", 1)[-1]
    is_new, is_gone = (word in file.header for word in (b"\nnew file ", b"\ndeleted file "))
    return replace(file, old="" if is_new else name, new="" if is_gone else name)


def is_empty_on_purpose(text: bytes) -> bool:
    """Whether it is blank, all comments, a cover letter, or has no diff and says that it is empty.

    Any other text with no diff is more likely a failed download, or a diff in another format.
    """
    if commits(text) or re.search(rb"(?m)^(?:\S*@@ -\d|\*\*\* |\d+[acd]\d)", text):
        return False
    is_blank = all(line.strip()[:1] in (b"", b"#") for line in text.splitlines())
    says_so = len(text) < _MAX_NOTE_BYTES and re.search(rb"(?i)\bempty\b", text)
    return bool(is_blank or says_so or _COVER_LETTER.search(text))


def split_lines(text: bytes) -> list[bytes]:
    """Each keeps its line break. As for git, a lone CR is none."""
    return io.BytesIO(text).readlines()


def whole_file_hunk(old: bytes, new: bytes) -> bytes:
    """A hunk that replaces all of a file, and so can go to no other place."""
    ranges, body = [], b""
    for sign, content in ((b"-", old), (b"+", new)):
        lines = split_lines(content)
        ranges.append(b"%s%d,%d" % (sign, bool(lines), len(lines)))
        body += sign.join([b"", *lines])
        body += _NO_NEWLINE if content and not content.endswith(b"\n") else b""
    return b"@@ %s %s @@\n" % (*ranges,) + body


def _with_unix_lines(text: bytes) -> bytes:
    """Where only some lines end in CRLF, they are those of a file that has such lines."""
    if text.count(b"\r\n") == text.count(b"\n"):
        text = text.replace(b"\r\n", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def _plain(text: bytes) -> Commit:
    start = found.start() if (found := _DIFF_START.search(text)) else len(text)
    return Commit(text[start:], text[:start].decode(errors="replace").strip())


def _from_mail(text: bytes) -> Commit:
    import email
    import email.policy

    mail = email.message_from_bytes(text, policy=email.policy.default)
    payloads = (part.get_payload(decode=True) for part in mail.walk())
    body = _plain(b"".join(_with_unix_lines(p) for p in payloads if isinstance(p, bytes)))
    headers = {name.lower(): value for name, value in mail.raw_items()}

    def header(name: str) -> str:  # as free text, since the parser of addresses can raise
        value = email.policy.default.header_fetch_parse("Subject", headers.get(name, ""))
        return str(value).encode(errors="replace").decode().strip()

    subject = re.sub(r"^\[[^]]*PATCH[^]]*\] *", "", header("subject"))
    description = re.split(r"(?m)^---$", body.message)[0]
    return Commit(body.diff, f"{subject}\n\n{description}".strip(), header("from"), header("date"))


def _hunk(numbers: re.Match[bytes], lines: list[bytes], at: int) -> tuple[Hunk, int]:
    """The hunk whose first line is `lines[at]`, and the index of the line after it."""
    old_line, old, new_line, new = map(int, numbers.groups(b"1")[:4])
    starts = max(old_line - bool(old), 0), max(new_line - bool(new), 0)
    body: list[bytes] = []
    while (line := lines[at]) and (old > 0 or new > 0 or line.startswith(b"\\ ")):
        at += 1
        if not line.startswith(b"\\"):
            old -= not line.startswith(b"+")
            new -= not line.startswith(b"-")
            body.append(b" \n" if line == b"\n" else line)  # editors strip that space
        elif body:  # No newline at end of file
            body[-1] = body[-1].removesuffix(b"\n")
    return Hunk(*starts, tuple(body), numbers[5].strip()), at


def _file_diff(header: list[bytes], hunks: list[Hunk]) -> FileDiff:
    text = b"".join(header)
    if moved := re.search(rb"(?m)^(?:rename|copy) from (.*)\n(?:rename|copy) to (.*)", text):
        old, new = map(_unquoted, moved.groups())
    elif not hunks:
        old = new = ""
    else:
        old = _file_name(header[-2], is_empty=not (hunks[0].old or hunks[0].old_start))
        new = _file_name(header[-1], is_empty=not (hunks[0].new or hunks[0].new_start))
        if old and new:  # of `diff f.orig f` and of `diff f f.new`, git takes f
            old = new = old if new.startswith(old) else new
    ids = found.groups() if (found := _BLOB_IDS.search(text)) else ()
    return FileDiff(old, new, text, tuple(hunks), tuple(each.decode() for each in ids))


def _file_name(header: bytes, is_empty: bool) -> str:
    name = _unquoted(re.split(rb"\t| +\d{4}-\d\d-\d\d \d\d:|\r?\n", header[4:])[0])
    if name == "/dev/null" or (is_empty and _EPOCH.search(header)):
        return ""
    return re.sub("/+", "/", name).split("/", 1)[-1]


def _unquoted(name: bytes) -> str:
    if re.fullmatch(rb'"(?:[^\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"', name):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
