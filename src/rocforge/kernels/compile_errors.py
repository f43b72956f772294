"""Turns what MLIR printed about a failed compilation into its cause and a way out."""

import re

from rocforge.core.errors import BuildError

_MAX_LINES = 30
_START = re.compile(r"^(?=.*\b(?:error|note|remark): |LLVM ERROR: )", re.MULTILINE)
_CRASH_REPORT = re.compile(r"^PLEASE submit a bug report|^Stack dump:", re.MULTILINE)
# These only repeat that something before them has failed, or print a page of IR.
_ECHO = re.compile(
    "see current operation|Failed creating the llvm::Module|error happened while serializing"
    "|Failed linking|LLVM Translation failed for operation: llvm.func"
)
_WHAT_LOWERS = "docs/dialect.md lists what a kernel may hold"
_HINTS = {
    r"'print\w+' does not reference a symbol": "use gpu.printf in place of vector.print",
    r"'gpu\.subgroup_mma": "use amdgpu.wmma, or amdgpu.mfma on gfx9",
    r"'(linalg|tensor|bufferization|tosa)\.": (
        "bufferize the kernel and turn it into loops first, as with mlir-opt's "
        "--one-shot-bufferize and --convert-linalg-to-loops"
    ),
    r"has no lowering.*f[468]E": f"convert such numbers to f32 first; {_WHAT_LOWERS}",
    "has no lowering|failed to legalize|does not reference a symbol": _WHAT_LOWERS,
    "Cannot select": "{chip} has no such instruction: use another, or name the chip that has it",
    "local memory .* exceeds limit": "make the buffers in LDS smaller",
    "custom op '.*' is unknown|Dialect .* not found": (
        "check the spelling, and that this release of MLIR has the operation"
    ),
    r"bitcode (library )?path|Failed loading file|lld invocation failed": (
        "the toolkit lacks device libraries or a linker that this LLVM can use: "
        "if it is that of an older package, make a new one; else run `rocforge doctor --verify`"
    ),
}


def explain(what: str, chip: str, output: str, command: str = "", more: str = "") -> BuildError:
    """`what` names the kernel. The `command` and `more` of a hint are passed on."""
    diagnostics = _START.split(_CRASH_REPORT.split(output)[0])
    causes = [text for text in diagnostics if not _ECHO.search(text.partition("\n")[0])]
    cause = "".join(causes).strip() or output.strip()
    hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, cause)), "")
    lines = [f"cannot compile {what} for {chip}", *cause.splitlines()[:_MAX_LINES]]
    return BuildError(
        "\n".join([*lines, f"$ {command}"] if command else lines),
        "; ".join(filter(None, [hint.format(chip=chip), more])),
    )
