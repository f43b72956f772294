"""Imports point one way: from the tasks, through the stages, to the store and the processes."""

import ast
from pathlib import Path

import rocforge

ROOT = Path(rocforge.__file__).parent

# A module may import those of its own package, and those in the layers before it.
LAYERS = [
    "bundled junit redaction",
    "errors",
    "stopping host documents",
    "process settings store",
    "progress emulator",
    "forge kernels.launch",
    "packaging recipes",
    "hip sources",
    "patches",
    "toolchain",
    "dialect devices",
    "kernels",
    "api bisect cache containers preview starter",
    "bench doctor pipeline tdm",
    "tasks",
    "__init__ __main__",
]
LAYER_OF = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def unit_of(module):
    parts = module.split(".")
    return ".".join(parts[:2]) if ".".join(parts[:2]) in LAYER_OF else parts[0]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, _, rest = (prefix + alias.name).partition(".")
                if top == "rocforge" and rest and rest != "__version__":
                    yield unit_of(rest)


def test_imports_point_down():
    upward = set()
    for path in ROOT.rglob("*.py"):
        own = unit_of(".".join(path.relative_to(ROOT).with_suffix("").parts))
        upward |= {
            f"{path.relative_to(ROOT)} imports {other}"
            for other in imported_by(path)
            if other != own and LAYER_OF[other] >= LAYER_OF[own]
        }
    upward.remove("forge.py imports cache")  # it gives the store the cache to try before a build
    assert not upward, "\n".join(sorted(upward))
