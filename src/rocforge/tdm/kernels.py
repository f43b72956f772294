"""From a Python function to a `gpu.func`, a code object and a launch."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rocforge.core.errors import BuildError, UsageError
from rocforge.gpu.launch import DEFAULT_CHIP, Array
from rocforge.kernels import compile_errors
from rocforge.kernels.compile import check_chip
from rocforge.tdm import arguments, bindings
from rocforge.tdm.bindings import mlir
from rocforge.workflows.launch import launch

Body = Callable[..., None]


class Kernel:
    """`body` runs once, and is given a value for each parameter and then for each LDS buffer."""

    def __init__(self, body: Body, parameters: Sequence[str], lds: Sequence[str] = ()) -> None:
        self.name = body.__name__
        self._body = body
        self._parameters = parameters
        self._lds = [lds] if isinstance(lds, str) else lds
        self._code_objects: dict[str, bytes] = {}

    def __str__(self) -> str:
        """MLIR that `rocforge compile` accepts."""
        return str(self.module)

    @functools.cached_property
    def module(self) -> Any:
        """The verified `mlir.ir.Module`."""
        ir = mlir.ir
        _hide_our_frames()
        with self._diagnosed(), ir.Context(), ir.Location.unknown(), ir.loc_tracebacks(max_depth=1):
            module = ir.Module.parse(self._without_body())
            function = module.body.operations[0].regions[0].blocks[0].operations[0]
            entry = function.regions[0].blocks[0]
            with ir.InsertionPoint.at_block_terminator(entry):
                self._body(*entry.arguments)
            module.operation.verify()
        return module

    def compile(self, chip: str = DEFAULT_CHIP) -> bytes:
        """The linked code object."""
        check_chip(chip)
        if chip not in self._code_objects:
            toolkit = bindings.toolchain().toolkit
            pipeline = f'builtin.module(tdm-to-binary{{chip={chip} toolkit="{toolkit}"}})'
            with self.module.context:
                lowered = self.module.operation.clone()
                try:
                    mlir.passmanager.PassManager.parse(pipeline).run(lowered)
                except mlir.ir.MLIRError as error:
                    said = "\n".join(map(_spell, error.error_diagnostics))
                    raise compile_errors.explain(self.name, chip, said) from None
                binary = lowered.regions[0].blocks[0].operations[0]
                self._code_objects[chip] = mlir.gpu.ObjectAttr(binary.objects[0]).object
        return self._code_objects[chip]

    def launch(
        self,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        args: Sequence[arguments.Argument],
        *,
        chip: str = DEFAULT_CHIP,
        **options: Any,
    ) -> list[Array]:
        """Compiles and runs it, and returns what each memref holds afterwards.

        The options are those of `rocforge.launch`.
        """
        with self.module.context:
            types = [mlir.ir.Type.parse(name) for name in self._parameters]
            flat = arguments.flatten(self.name, types, args)
        return launch(self.compile(chip), self.name, grid, block, flat, **options)[::2]

    def _without_body(self) -> str:
        """The kernel as text, which means the same in every release of MLIR.

        The builder does not: in LLVM 23 it marks a kernel with the attribute `gpu.kernel`, which
        the lowering then adds a second time (llvm/llvm-project#204586).
        """
        ir = mlir.ir
        parameters = (f"%arg{n}: {ir.Type.parse(name)}" for n, name in enumerate(self._parameters))
        buffers = (f"%lds{n}: {_in_lds(name)}" for n, name in enumerate(self._lds))
        return f"""gpu.module @kernels {{
          gpu.func @{ir.StringAttr.get(self.name)}({", ".join(parameters)})
              workgroup({", ".join(buffers)}) kernel {{
            gpu.return
          }}
        }}"""

    @contextlib.contextmanager
    def _diagnosed(self) -> Iterator[None]:
        try:
            yield
        except mlir.ir.MLIRError as error:
            raise BuildError(f"{self.name}: {error}") from error


def kernel(*parameters: str, lds: Sequence[str] = ()) -> Callable[[Body], Kernel]:
    """Makes a kernel of a function. Types are written as in MLIR, such as "memref<?x?xf16>"."""
    return lambda body: Kernel(body, parameters, lds)


def _spell(diagnostic: Any) -> str:
    """Without its notes, which print the whole operation."""
    return f"{str(diagnostic.location).removeprefix('loc(')[:-1]}: error: {diagnostic.message}"


def _in_lds(name: str) -> Any:
    ir = mlir.ir
    plain = ir.Type.parse(name)
    if not isinstance(plain, ir.MemRefType):
        raise UsageError(f"an LDS buffer is a memref, not {name}")
    workgroup = ir.Attribute.parse("#gpu.address_space<workgroup>")
    return ir.MemRefType.get(plain.shape, plain.element_type, plain.layout, workgroup)


@functools.cache
def _hide_our_frames() -> None:
    """So that a diagnostic names the line of the user's kernel."""
    for folder in (Path(__file__).parent, Path(mlir.ops.__file__).parent):
        mlir.ir._globals.register_traceback_file_exclusion(str(folder))
