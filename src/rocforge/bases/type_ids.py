"""Makes clang's code agree with a GCC-built MLIR on what a trait is called.

MLIR identifies a trait by its name as the compiler prints it, and the two print it differently.
Where the linker cannot merge both sides' copies of the identity, as with hidden visibility,
`hasTrait` would then silently say no.
"""

import re
from pathlib import Path

from rocforge.store import binaries
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.store.store import Store

HEADER = "include/mlir/Support/TypeID.h"  # in a prefix
SOURCE_FILE = f"mlir/{HEADER}"

_SAMPLE = "mlir::OpTrait::IsTerminator"
_REGISTERING = re.compile(r"(?<=registerImplicitTypeID\()llvm::getTypeName<T>\(\)")
_RESOLVER = "class FallbackTypeIDResolver {\n"
_RESPELLING = """\
protected:
  // Added by rocforge: names a trait as the compiler did that built these libraries.
  static StringRef asPrebuilt(StringRef name) {
    if (!name.consume_back("<Empty>"))
      return name;
    std::string trait = name.str();
    return *new std::string(trait + "<%s>"); // the registry keeps a reference
  }
"""


def changes(store: Store, pristine: Path, prefix: Path) -> dict[str, Path]:
    """What an overlay's source needs, if anything."""
    original = pristine / SOURCE_FILE
    if not original.is_file() or (text := adapted(original, prefix)) == original.read_text():
        return {}

    def make(folder: Path) -> None:
        (folder / original.name).write_text(text)

    return {SOURCE_FILE: store.ensure(Kind.PATCHED, key_of(text), make) / original.name}


def adapted(header: Path, prefix: Path) -> str:
    """The text of that header, for compiling with clang against the libraries of `prefix`."""
    text = header.read_text()
    libraries = (prefix / "lib" / name for name in ("libMLIRIR.a", "libMLIRIR.so", "libMLIR.so"))
    library = next(filter(Path.is_file, libraries), None)
    spelling = library and binaries.search(library, _SAMPLE.encode() + rb"<([ -~]*?Empty)>\]")
    if not spelling or spelling == "Empty" or not _REGISTERING.search(text):
        return text
    respelling = _RESPELLING % spelling.replace(_SAMPLE, '" + trait + "')
    return _REGISTERING.sub(r"asPrebuilt(\g<0>)", text.replace(_RESOLVER, _RESOLVER + respelling))
