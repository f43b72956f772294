"""What each task for kernels needs of a container. Bad input is refused before one starts."""

from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.containers.needs import Needs
from rocforge.tasks.forwarding import Flags, recipe_of
from rocforge.tasks.kernel_flags import compiler_outputs, device_request, output_file

if TYPE_CHECKING:
    from rocforge.devices import Request

_DEVICE_FLAGS = ("device", "launcher", "timeout", "trace_tdm", "iterate_bounds", "step_limit")


def of_smoke(flags: Flags) -> Needs:
    from rocforge.kernels import catalog

    request, folders = _request(flags), catalog.select(flags.get("only") or ())
    return Needs(
        gpus=request.gpus_for(catalog.load(folder).launch for folder in folders),
        writes=_junit(flags),
        launch_seconds=request.timeout * len(folders),
    )


def of_launch(flags: Flags) -> Needs:
    from rocforge import documents
    from rocforge.kernels import launch_file

    request, path = _request(flags), Path(flags["file"]).expanduser()
    gpus = request.gpus_for([launch_file.load(path)[1]])
    path = path / "launch.yaml" if path.is_dir() else path
    spec = documents.load(path, launch_file.LaunchSpec)
    named = [spec.code_object, *(name for arg in spec.args for name in (arg.buffer, arg.expect))]
    out = [output_file(f"{flags['out']}/arg0.npy").parent] if flags["out"] else []
    return Needs(
        gpus=gpus,
        reads=[path, *(path.parent / Path(name).expanduser() for name in named if name)],
        writes=[*out, *_junit(flags)],
        launch_seconds=request.timeout,
        compiles=False,
        uses_hip=bool(gpus or request.launcher_argv),
    )


def of_compile(flags: Flags) -> Needs:
    from rocforge.kernels.compile import check_request

    source = Path(flags["file"]).expanduser()
    check_request(source, flags["chip"] or recipe_of(flags).spec.rocm.chip)
    outputs = compiler_outputs(source, flags["out"], flags["keep_ir"], flags["keep_asm"])
    return Needs(reads=[source], writes=[path for path, _ in outputs])


def _request(flags: Flags) -> "Request":
    return device_request(**{name: flags[name] for name in _DEVICE_FLAGS if name in flags})


def _junit(flags: Flags) -> list[Path]:
    return [output_file(flags["junit"])] if flags.get("junit") else []
