"""Every stage of rocforge on a small CMake project. Prints its steps, and then the prefix."""

import sys
from dataclasses import replace
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import stopping
from rocforge.core.settings import Settings
from rocforge.inputs import sources
from rocforge.inputs.patches import stack
from rocforge.inputs.patches.patch import Patch, Variant
from rocforge.inputs.patches.spec import VariantSpec
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.store.forge import Forge
from rocforge.tasks.console import PlainReporter
from rocforge.toolchain.projects import dialect

PATCH = b"""\
--- a/mlir/part0.c
+++ b/mlir/part0.c
@@ -1 +1 @@
-int part0(void) { return 0; }
+int part0(void) { return 100; }
"""


def main(url, sha256, toolchain):
    settings = replace(Settings.load(), cache_trusted_keys="", cache_signing_key="")
    forge = Forge(settings, PlainReporter())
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
