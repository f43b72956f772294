"""Where rocforge's own recipes, patches, kernels and dialect are, in a checkout or a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_WHEEL_DATA = _PACKAGE / "data"

CHECKOUT = None if _WHEEL_DATA.is_dir() else _PACKAGE.parent.parent
ROOT = CHECKOUT or _WHEEL_DATA


def search_path(folder: str) -> list[Path]:
    """The folders of this name that exist: the working directory's first, then the bundled one."""
    candidates = dict.fromkeys([Path.cwd() / folder, ROOT / folder])
    return [path for path in candidates if path.is_dir()]
