"""Every stage of rocforge on a small CMake project. Prints its steps, and then the prefix."""

import sys
from pathlib import Path

from rocforge import dialect, sources, stopping
from rocforge.forge import Forge
from rocforge.patches import Patch, Variant, stack
from rocforge.patches.spec import VariantSpec
from rocforge.recipes.schema import SourceSpec
from rocforge.settings import Settings
from rocforge.tasks.console import PlainReporter
from rocforge.toolchain import Toolchain

PATCH = b"""\
--- a/mlir/part0.c
+++ b/mlir/part0.c
@@ -1 +1 @@
-int part0(void) { return 0; }
+int part0(void) { return 100; }
"""


def main(url, sha256, toolchain):
    forge = Forge(Settings.load(), PlainReporter())
    source = sources.fetch(forge, [SourceSpec(url=url, sha256=sha256)])
    patch = Patch("hundred", Path("hundred"), (Variant(VariantSpec(patch="hundred"), PATCH),))
    patched = stack.apply(forge, source, [patch])
    patched.require_no_conflicts()
    built = dialect.build(forge, Toolchain(Path(toolchain)), patched.tree / "mlir")
    link = forge.store.link("dialect", "small", built)
    forge.cache.push("dialects", built.name)
    print(link)


if __name__ == "__main__":
    with stopping.interruptible():
        main(*sys.argv[1:])
