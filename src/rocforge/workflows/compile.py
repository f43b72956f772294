"""Compiles a file of MLIR to a code object."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rocforge.containers.runtime import Needs
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels import compile as compiler
from rocforge.store.forge import Forge
from rocforge.workflows import outputs, tools


@dataclass(frozen=True)
class Compilation:
    source: Path
    chip: str
    # Each file with what makes it. The earliest form first, to look at if a later one fails.
    files: list[tuple[Path, Callable[..., bytes]]]

    @classmethod
    def plan(
        cls, recipe: Recipe, source: Path, chip: str, out: str, keep_ir: bool, keep_asm: bool
    ) -> "Compilation":
        """Refuses bad input before anything is built."""
        chip = chip or recipe.spec.rocm.chip
        compiler.check_request(source, chip)
        code_object = Path(out or f"{source.stem}.hsaco").expanduser()
        beside = code_object.parent / code_object.stem
        files: list[tuple[Path, Callable[..., bytes]]] = []
        if keep_ir:
            files.append((Path(f"{beside}.lowered.mlir"), compiler.to_lowered_ir))
        if keep_asm:
            files.append((Path(f"{beside}.s"), compiler.to_assembly))
        files.append((code_object, compiler.compile_kernel))
        outputs.prepare([path for path, _ in files], [source], recipe)
        return cls(source, chip, files)

    def needs(self) -> Needs:
        return Needs(reads=[self.source], writes=[path for path, _ in self.files])

    def run(self, forge: Forge, recipe: Recipe) -> list[Path]:
        """Returns the paths that it wrote."""
        found = tools.for_compiling(forge, recipe)
        with forge.step(f"Compile {self.source.name}") as step:
            for path, make in self.files:
                outputs.write(path, make(step, self.source, found, self.chip))
        return [path for path, _ in self.files]
