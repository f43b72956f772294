"""Where rocforge's own recipes, patches, kernels and dialect are, in a checkout or a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_WHEEL_DATA = PACKAGE / "data"

CHECKOUT = None if _WHEEL_DATA.is_dir() else PACKAGE.parent.parent
ROOT = CHECKOUT or _WHEEL_DATA
