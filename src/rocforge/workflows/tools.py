"""Gets the programs that the kernels' side needs from the toolchains' side."""

from pathlib import Path

from rocforge.bases.debian import base
from rocforge.bases.prefix import Toolchain
from rocforge.containers import inside
from rocforge.core import hip
from rocforge.devices.drop_in import library as drop_in
from rocforge.emulator.native import build as core
from rocforge.emulator.tools import Tools
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources.release import major_of
from rocforge.kernels.compile import KernelTools
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain import links
from rocforge.toolchain.layers import rocm_view, toolkit

_FIRST_RELEASE_WITH_GFX1250 = 22


def for_compiling(forge: Forge, recipe: Recipe) -> KernelTools:
    """Builds what is missing, unless that was done for this container."""
    if prepared := inside.prepared_tools():
        toolchain, dialect = Toolchain(prepared["toolchain"]), prepared["dialect"]
    else:
        from rocforge.workflows.build import build_with_tdm

        toolchain, dialect = build_with_tdm(forge, recipe)
    return KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)


def for_emulating(forge: Forge, recipe: Recipe) -> Tools:
    """Compiles the core if neither the store nor the cache has it. Builds nothing else."""
    if prepared := inside.prepared_tools():
        return Tools(prepared["objdump"], prepared["core"])
    return Tools(disassembler(forge, recipe), compiled_core(forge))


def beside(forge: Forge, compiling: KernelTools) -> Tools:
    """The emulator's tools, with the disassembler of the toolchain that compiles the kernels."""
    return Tools(compiling.objdump, inside.prepared_tools().get("core") or compiled_core(forge))


def core_entry(level: str = "") -> Entry:
    """The core is compiled by the bundled recipe's clang, whichever recipe is in use."""
    compiler = recipes.load_bundled().spec.llvm
    return Entry(Kind.CORES, key_of(core.fingerprint(), compiler, level or core.host_level()))


def compiled_core(forge: Forge, level: str = "") -> Path:
    """The library, for this host's instruction set or for another `level`."""

    def make(folder: Path) -> None:
        clang = _bundled_tool(forge, "clang")
        with forge.step("Compile the emulator's core"):
            core.compile_core(clang, folder, level or core.host_level())

    return forge.store.ensure(*core_entry(level), make) / core.LIBRARY


def drop_in_entry() -> Entry:
    return Entry(Kind.CORES, key_of(drop_in.fingerprint(), recipes.load_bundled().spec.llvm))


def drop_in_library(forge: Forge) -> Path:
    """The libamdhip64 that leads to the emulator. It is made and kept as the core is."""

    def make(folder: Path) -> None:
        clang = _bundled_tool(forge, "clang")
        with forge.step("Compile the drop-in HIP"):
            drop_in.compile_library(clang, folder)

    return forge.store.ensure(*drop_in_entry(), make) / drop_in.FILE


def rocm_path(forge: Forge, recipe: Recipe, spare: Path) -> Path:
    """Where MLIR finds a linker and device libraries. With no toolchain, `spare` gets Debian's."""
    toolchain = Toolchain(forge.store.path(*links.to_toolchain(recipe)))
    if toolchain.toolkit.exists():
        return rocm_view.rocm_path(forge, toolchain)
    if forge.settings.rocm_path:
        return forge.settings.rocm_path
    libraries = toolkit.debians_libraries(forge, int(recipes.load_bundled().spec.major))
    trees.vacate(spare / toolkit.BITCODE).symlink_to(libraries)
    trees.vacate(spare / toolkit.LINKER).symlink_to(_bundled_tool(forge, "ld.lld"))
    (spare / hip.TOOLKIT_MARK).touch()
    return spare


def _bundled_tool(forge: Forge, name: str) -> Path:
    """From the bundled recipe's toolchain or base, or else from the few packages that have it."""
    recipe = recipes.load_bundled()
    if (found := Toolchain(forge.store.path(*links.to_toolchain(recipe))).tool(name)).exists():
        return found
    whole = base.DebianBase.resolve(forge, recipe).entry
    if forge.store.has(*whole):
        return Toolchain(forge.store.path(*whole)).tool(name)
    return base.emulator_tools(forge, recipe).tool(name)


def disassembler(forge: Forge, recipe: Recipe) -> Path:
    """An llvm-objdump: that of a toolchain which is there, or else Debian's."""
    # Any will do that knows gfx1250, so a toolchain need not be up to date.
    toolchain = Toolchain(forge.store.path(*links.to_toolchain(recipe)))
    found = toolchain.tool("llvm-objdump")
    if found.exists() and major_of(toolchain.manifest().llvm) >= _FIRST_RELEASE_WITH_GFX1250:
        return found
    return _bundled_tool(forge, "llvm-objdump")
