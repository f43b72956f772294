"""Which files of an overlay are compiled for debugging."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.inputs.patches import worktree
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.patches.stack import touched_files

SOURCES = "share/rocforge"  # in a prefix: holds the src/ and build/ that a debugger shows
COMPILE_COMMANDS = "compile_commands.json"


@dataclass(frozen=True)
class DebugRequest:
    named: Sequence[str] = ()  # by the recipe: files and folders of the source
    edited: Sequence[str] = ()  # the source files that a patch touches which is being edited
    tree: Path | None = None  # where that is done
    prefix: Path | None = None  # the link by which the toolchain will be known

    @classmethod
    def of(cls, named: Sequence[str], patches: Sequence[Patch], prefix: Path) -> "DebugRequest":
        editing = next((patch for patch in patches if worktree.is_one(patch.path)), None)
        touched = touched_files(editing) if editing else []
        edited = [name for name in touched if name.endswith((".c", ".cpp"))]
        return cls(named, edited, editing.path if editing else None, prefix)

    def inputs(self) -> dict[str, object]:
        """For a key. The paths count, as they are written into the debug information."""
        described = {"files": [*self.named], "edited": [*self.edited]}
        paths = [str(path) for path in (self.tree, self.prefix) if path]
        return {"debug": described | {"paths": paths}} if self.named or self.edited else {}

    def is_undescribed(self) -> bool:
        return self.tree is not None and not (self.tree / COMPILE_COMMANDS).exists()

    def copies_in_tree(self) -> dict[str, Path]:
        return {name: self.tree / name for name in self.edited} if self.tree else {}
