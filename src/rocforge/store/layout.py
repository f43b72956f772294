"""The kinds of things in the store, and the rules for each.

What is not described here is never removed. That covers a user's own files, the work trees of
unsaved patches in `edits`, and `locks`, where removing a held lock would let a second holder in.
"""

import re

# Never changed once they are made, and so checked against an inventory.
SEALED = ("bases", "builds", "dialects", "hip", "overlays", "patched", "sources", "toolchains")
# Work in any folder and cost a build, and so are worth a place in a shared cache.
SHARED = ("bases", "builds", "overlays", "toolchains", "dialects")
# Hold links with stable names. `packages` leads to unpacked packages outside the store.
LINKS = ("dialect", "packages", "prefix", "project")
# Too small to be worth collecting, or in use with no lock to show it.
UNCOLLECTED = (*LINKS, "distcc", "ccache", "inventories", "rejected", "substitutes")

DOOMED = ".doomed-"  # starts the name of an entry that is being removed
SCRATCH = "scratch-"

_KEY = "[0-9a-f]{20}"
_SHA256 = "[0-9a-f]{64}"
_KIND_AND_KEY = "[a-z]+-[0-9a-f]{20,64}"
_NAMES = {
    **dict.fromkeys(
        (*SEALED, "bisections", "engines", "git", "nanobind", "prepared", "substitutes", "work"),
        _KEY,
    ),
    **dict.fromkeys(("downloads", "partial"), _SHA256),
    **dict.fromkeys(("inventories", "rejected"), _KIND_AND_KEY),
    **dict.fromkeys(LINKS, ".*"),
    "ccache": "default",
    "distcc": "lock|state",
    "logs": r"\d{8}-\d{6}-\d+",
    "staging": rf"{_KIND_AND_KEY}|{SCRATCH}\w+",
}

KINDS = sorted(_NAMES)


def is_ours(kind: str, name: str) -> bool:
    """Whether rocforge gives its entries of this kind such a name."""
    return kind in _NAMES and bool(name.startswith(DOOMED) or re.fullmatch(_NAMES[kind], name))


def lock_name(kind: str, name: str) -> str | None:
    """The lock under which an entry is written, if there is one."""
    if kind in ("logs", *LINKS) or name.startswith((DOOMED, SCRATCH)):
        return None
    if kind in ("staging", "inventories", "rejected"):
        return name
    return f"{'downloads' if kind == 'partial' else kind}-{name}"
