"""Reads patch files as people save them, into commits and hunks. Git does the applying."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.core.text import decode, encode

MAX_BYTES = 20_000_000

_MAIL_SEPARATOR = re.compile(rb"^From \S+ +\w{3} \w{3} +\d+ \d\d:.*\n", re.MULTILINE)
_MAIL_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?Subject: ")
_DIFF_START = re.compile(rb"^(?:diff -|Index: |--- .*\n\+\+\+ )", re.MULTILINE)
_HUNK_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")


@dataclass(frozen=True)
class Commit:
    diff: bytes
    message: str = ""
    author: str = ""  # as in a From header. Only a mail has it
    date: str = ""


@dataclass(frozen=True)
class Hunk:
    line: int
    lines: list[bytes]  # each starts with a space, + or -

    def without(self, sign: bytes) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(sign)]


@dataclass(frozen=True)
class FileDiff:
    old: str  # empty for a new file
    new: str  # empty for a deleted one
    hunks: list[Hunk] = field(default_factory=list)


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
    """Those that have hunks."""
    found: list[FileDiff] = []
    lines, previous = iter(diff.split(b"\n")), b""
    for line in lines:
        if line.startswith(b"+++ ") and previous.startswith(b"--- "):
            found.append(FileDiff(_file_name(previous), _file_name(line)))
        elif found and (header := _HUNK_HEADER.match(line)):
            start, old, new = map(int, header.groups(b"1"))
            found[-1].hunks.append(Hunk(start, list(_hunk_lines(lines, old, new))))
        previous = line
    return found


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


def _hunk_lines(lines: Iterator[bytes], old: int, new: int) -> Iterator[bytes]:
    while (old > 0 or new > 0) and (line := next(lines, None)) is not None:
        if not line.startswith(b"\\"):  # No newline at end of file
            old -= not line.startswith(b"+")
            new -= not line.startswith(b"-")
            yield line or b" "  # editors strip the space from a blank line of context


def _file_name(header: bytes) -> str:
    name = header[4:].partition(b"\t")[0]
    if name.startswith(b'"'):
        name = re.sub(rb"\\([0-3][0-7]{2})", lambda m: bytes([int(m[1], 8)]), name.strip(b'"'))
    return "" if name == b"/dev/null" else os.fsdecode(name.partition(b"/")[2])
