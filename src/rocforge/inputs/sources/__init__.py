"""LLVM's source: from Debian, an address, a git repository or a folder."""

from rocforge.inputs.sources.source import Source, fetch
from rocforge.inputs.sources.unpacking import part_of, unpack

__all__ = ["Source", "fetch", "part_of", "unpack"]
