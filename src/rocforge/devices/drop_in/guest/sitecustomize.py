"""Starts every Python under `rocforge emulate`, which has this folder first on its PYTHONPATH.

That Python may be any from 3.9 on, with any packages. So all that is in this folder imports only
the standard library, and nothing at all until the program imports torch or pytest.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# What is imported right after each of these.
_COMPANIONS = {
    "torch": "_rocforge_emulate.pytorch",
    "_pytest.config": "_rocforge_emulate.pytest_plugin",
}
_NOT_FOR_ROCM = (
    "rocforge emulate cannot use PyTorch's build for ROCm, which brings a HIP of its own. "
    "Install its build for the CPU."
)


def _find_elsewhere(name: str, path: "Any") -> "ModuleSpec | None":
    finders = [each for each in sys.meta_path if each is not _Finder]
    specs = (each.find_spec(name, path) for each in finders if hasattr(each, "find_spec"))
    return next(filter(None, specs), None)


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: "ModuleType") -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if module.__name__ == "torch" and module.version.hip:
            raise ImportError(_NOT_FOR_ROCM)
        __import__(_COMPANIONS[module.__name__], fromlist=["install"]).install()


class _Finder:
    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: object = None) -> "ModuleSpec | None":
        spec = _find_elsewhere(name, path) if name in _COMPANIONS else None
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


def _hand_over() -> None:
    """Runs the sitecustomize that this one hides, and leaves it in this one's place."""
    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]  # noqa: PTH120
    spec = _find_elsewhere(__name__, others)
    if spec and spec.loader:
        import importlib.util

        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if "ROCFORGE_EMULATION" in os.environ:
    # Imported now, it can still be found once the program has changed sys.path.
    __import__("_rocforge_emulate")
    sys.meta_path.insert(0, _Finder)
_hand_over()
