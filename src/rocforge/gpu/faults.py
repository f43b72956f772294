"""The ways in which a kernel can go wrong while it runs."""

import enum
from dataclasses import asdict, dataclass

from rocforge.gpu.descriptor import Descriptor


class FaultKind(enum.Enum):
    ADDRESS_CARRY = "address-carry"
    ITERATE_OVERRUN = "iterate-overrun"
    OUT_OF_BOUNDS = "out-of-bounds"
    LDS_OUT_OF_BOUNDS = "lds-out-of-bounds"
    BAD_DESCRIPTOR = "bad-descriptor"
    MISSING_WAIT = "missing-wait"
    DEADLOCK = "deadlock"
    STEP_LIMIT = "step-limit"
    TRAP = "trap"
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


@dataclass(eq=False)
class Fault(Exception):
    """Ends a launch. Whoever detects it says what happened, and its callers add what they know.

    `offset` counts bytes from the start of `buffer`, and `hint` is the likely fix.
    """

    kind: FaultKind
    message: str
    hint: str = ""
    buffer: str | None = None
    offset: int | None = None
    descriptor: Descriptor | None = None
    site: Site | None = None

    def __str__(self) -> str:
        site = f"\nin {self.site}" if self.site else ""
        descriptor = f"\ndescriptor: {self.descriptor}" if self.descriptor else ""
        return f"{self.kind.value}: {self.message}{site}{descriptor}"

    def as_dict(self) -> dict[str, object]:
        return {
            "kind": self.kind.value,
            "message": self.message,
            "hint": self.hint,
            "buffer": self.buffer,
            "offset": self.offset,
            "descriptor": asdict(self.descriptor) if self.descriptor else None,
            **(asdict(self.site) if self.site else {}),
        }


def unsupported(what: str) -> Fault:
    return Fault(
        FaultKind.UNSUPPORTED_INSTRUCTION,
        f"the emulator does not implement {what}",
        "the kernel may well be right; add what is missing to rocforge.emulator",
    )


def left_the_code(hint: str) -> Fault:
    return Fault(FaultKind.OUT_OF_BOUNDS, "execution has left the kernel's code", hint)
