"""The ways in which a kernel can go wrong while it runs."""

import enum
from dataclasses import asdict, dataclass


class FaultKind(enum.Enum):
    OUT_OF_BOUNDS = "out-of-bounds"
    LDS_OUT_OF_BOUNDS = "lds-out-of-bounds"
    BAD_DESCRIPTOR = "bad-descriptor"
    MISSING_WAIT = "missing-wait"
    DEADLOCK = "deadlock"
    STEP_LIMIT = "step-limit"
    UNSUPPORTED_INSTRUCTION = "unsupported-instruction"


@dataclass(frozen=True)
class Site:
    """Who was executing what. `address` is the one that llvm-objdump shows."""

    workgroup: tuple[int, int, int]
    wave: int
    address: int
    instruction: str

    def __str__(self) -> str:
        where = f"workgroup {self.workgroup}, wave {self.wave}"
        return f"{where}, at {self.address:#x}: {self.instruction}"


class Fault(Exception):
    """Ends a launch. Whoever detects it says what happened, and the scheduler adds the site."""

    def __init__(self, kind: FaultKind, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.hint = hint
        self.site: Site | None = None

    def __str__(self) -> str:
        site = f"\nin {self.site}" if self.site else ""
        return f"{self.kind.value}: {self.message}{site}"

    def as_dict(self) -> dict[str, object]:
        site = asdict(self.site) if self.site else {}
        return {"kind": self.kind.value, "message": self.message, "hint": self.hint, **site}


def unsupported(what: str) -> Fault:
    return Fault(
        FaultKind.UNSUPPORTED_INSTRUCTION,
        f"the emulator does not implement {what}",
        "the kernel may well be right; add what is missing to rocforge.emulator",
    )
