"""Checks each object of somebody else's prefix against its source, before it is replaced.

Its builder may have changed that source, and a new object would silently lose the change. Another
compiler or other flags give other code, so only what both must keep is compared: every name and
every message in the object must occur in the preprocessed source.
"""

import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rocforge.bases.base import not_its_source
from rocforge.core import cmake, process
from rocforge.core.steps import Step
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain import archives
from rocforge.toolchain.archives import Member
from rocforge.toolchain.overlay.tree import Tree

_FILE = "unexplained.json"
# With a capital or an underscore, so that it is no word of the demangler's, and with no leading
# underscore, as those belong to the compiler and its libraries.
_NAME = re.compile(r"\b(?=\w*[A-Z_])[A-Za-z]\w{4,}")
_NOT_OF_THE_SOURCE = re.compile(r"\.|GCC_except_table|CSWTCH|DW\.ref|(.* )?(std|__gnu_cxx)::")
_MESSAGE = re.compile(rb"[A-Za-z][\w,.!'-]*(?: [\w,.!'-]+){2,}[ :]*")


def require_own(old: Tree, new: Tree, compiled: Collection[str]) -> list[Entry]:
    """Leaves `new` checked out. Returns the entries that hold the findings."""
    work, baseline = old.work, old.baseline
    replaced = {
        (archive, position): objects
        for archive in sorted({baseline.prebuilt[n] for n in compiled if n in baseline.prebuilt})
        for position, objects in enumerate(baseline.members_of(old.graph, archive))
        if not set(objects).isdisjoint(compiled)
    }
    entries = {
        member: Entry(Kind.GENERATED, key_of(work.identity, _FILE, member, objects))
        for member, objects in replaced.items()
    }
    if lacking := [member for member in replaced if not work.forge.store.find(*entries[member])]:
        old.check_out()
        sources = [old.graph.compiles[name].source for each in lacking for name in replaced[each]]
        old.generate("Run TableGen", old.commands_for(old.reads(sources)))
        with work.forge.step("Compare the base with its source", total=len(lacking)) as step:

            def compare(member: tuple[str, int]) -> None:
                def make(folder: Path) -> None:
                    code = archives.members(work.base.prefix / member[0])[member[1]]
                    found = unexplained(step, old, code, replaced[member])
                    (folder / _FILE).write_text(json.dumps(found))

                work.forge.store.ensure(*entries[member], make)
                step.advance()

            process.in_parallel(compare, lacking, work.forge.settings.jobs)
        new.check_out()

    # The builder may have applied some of the very patches that are being applied now.
    patched = _joined("".join(f.read_text(errors="replace") for f in new.changed.values() if f))
    for member, entry in entries.items():
        for trace in json.loads((work.forge.store.path(*entry) / _FILE).read_text()):
            if trace not in patched:
                name = old.graph.compiles[replaced[member][0]].source.removeprefix("src/")
                files = name + " and the rest of its batch" * (len(replaced[member]) > 1)
                raise not_its_source(f"the base's object of {files} has {trace!r}, which it lacks")
    return list(entries.values())


def unexplained(step: Step, tree: Tree, member: Member, objects: Sequence[str]) -> list[str]:
    """The names and messages in a prebuilt object that these objects' sources do not have."""

    def output_of(*command: str | Path) -> str:
        root, env = tree.work.root, cmake.CLANG_ENVIRONMENT
        return step.run(command, cwd=root, env=env, log_output=False).stdout

    units = [tree.graph.compiles[name] for name in objects]
    text = _joined("".join(output_of(*unit.flags(), "-E", "-P", unit.source) for unit in units))
    code = member.read()
    file = trees.vacate(tree.work.root / "build/members" / member.archive.name / str(member.offset))
    file.write_bytes(code)
    symbols = output_of(tree.work.compiler.tool("llvm-nm"), "--demangle", "-j", file).splitlines()
    own = "\n".join(symbol for symbol in symbols if not _NOT_OF_THE_SOURCE.match(symbol))
    names = set(_NAME.findall(own)) - set(re.findall(r"\w+", text))
    return [*sorted(names), *sorted({each for each in _messages(code) if each not in text})]


def _messages(code: bytes) -> Iterator[str]:
    for section in ELFFile(io.BytesIO(code)).iter_sections("SHT_PROGBITS"):
        if re.fullmatch(r"\.rodata.*\.str1\.\d+", section.name):
            strings = section.data().split(b"\0")
            yield from (string.decode() for string in strings if _MESSAGE.fullmatch(string))


def _joined(text: str) -> str:
    """With adjacent string literals as one, as the compiler sees them."""
    return re.sub(r'"\s*"', "", text).replace("\\'", "'")
