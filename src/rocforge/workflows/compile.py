"""Compiles a file of MLIR to a code object."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rocforge.containers.runtime import Needs
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.kernels import compile as compiler
from rocforge.store.forge import Forge
from rocforge.workflows import tools
from rocforge.workflows.outputs import output_file


@dataclass(frozen=True)
class Compilation:
    source: Path
    chip: str
    # Each file with what makes it. The earliest form first, to look at if a later one fails.
    outputs: list[tuple[Path, Callable[..., bytes]]]

    @classmethod
    def plan(
        cls, source: Path, chip: str, out: str, keep_ir: bool, keep_asm: bool
    ) -> "Compilation":
        """Refuses bad input before anything is built."""
        compiler.check_request(source, chip)
        code_object = output_file(out or f"{source.stem}.hsaco")
        outputs: list[tuple[Path, Callable[..., bytes]]] = []
        if keep_ir:
            outputs.append((code_object.with_suffix(".lowered.mlir"), compiler.to_lowered_ir))
        if keep_asm:
            outputs.append((code_object.with_suffix(".s"), compiler.to_assembly))
        outputs.append((code_object, compiler.compile_kernel))
        if len({path.resolve() for path in [source, *dict(outputs)]}) <= len(outputs):
            raise UsageError("one of these files would overwrite another", "choose another --out")
        return cls(source, chip, outputs)

    def needs(self) -> Needs:
        return Needs(reads=[self.source], writes=[path for path, _ in self.outputs])

    def run(self, forge: Forge, recipe: Recipe) -> list[Path]:
        """Returns the paths that it wrote."""
        found = tools.for_compiling(forge, recipe)
        with forge.step(f"Compile {self.source.name}") as step:
            for path, make in self.outputs:
                path.write_bytes(make(step, self.source, found, self.chip))
        return [path for path, _ in self.outputs]
