"""The ways in which a kernel can go wrong while it runs."""

import enum
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from rocforge.core.errors import UsageError, suggest
from rocforge.gpu.descriptor import Descriptor


class FaultKind(enum.Enum):
    ADDRESS_CARRY = "address-carry"
    ITERATE_OVERRUN = "iterate-overrun"
    OUT_OF_BOUNDS = "out-of-bounds"
    LDS_OUT_OF_BOUNDS = "lds-out-of-bounds"
    BAD_DESCRIPTOR = "bad-descriptor"
    MISSING_WAIT = "missing-wait"
    RACE = "race"
    HAZARD = "hazard"
    ERRATUM = "erratum"
    UNDEFINED_VALUE = "undefined-value"
    MISALIGNED = "misaligned"
    BAD_KERNEL_DESCRIPTOR = "bad-kernel-descriptor"
    DEADLOCK = "deadlock"
    STEP_LIMIT = "step-limit"
    TRAP = "trap"
    UNSUPPORTED_INSTRUCTION = "unsupported-instruction"


class WarningKind(enum.Enum):
    """These never end a launch. Some hazards and errata are only warnings too."""

    BARRIER = "barrier"
    DOUBTFUL_DESCRIPTOR = "doubtful-descriptor"
    MULTICAST = "multicast"
    PADDING = "padding"
    REPLAY = "replay"
    STALE_CACHE = "stale-cache"


# A kernel cannot go on from these.
NEVER_ALLOWED = (
    *(FaultKind.DEADLOCK, FaultKind.STEP_LIMIT),
    *(FaultKind.TRAP, FaultKind.UNSUPPORTED_INSTRUCTION),
)


@dataclass(frozen=True)
class Site:
    """Who was executing what. `address` is the one that llvm-objdump shows."""

    workgroup: tuple[int, int, int]
    wave: int
    address: int
    instruction: str
    source: str | None = None  # as file:line

    def __str__(self) -> str:
        where = f"workgroup {self.workgroup}, wave {self.wave}"
        source = f" ({self.source})" if self.source else ""
        return f"{where}, at {self.address:#x}: {self.instruction}{source}"


@dataclass(eq=False)
class Fault(Exception):
    """Ends a launch. Whoever detects it says what happened, and its callers add what they know.

    `offset` counts bytes from the start of `buffer`, and `hint` is the likely fix. `other` is
    the earlier instruction that has a part in it. A warning is described in the same way.
    """

    kind: FaultKind | WarningKind
    message: str
    hint: str = ""
    buffer: str | None = None
    offset: int | None = None
    descriptor: Descriptor | None = None
    site: Site | None = None
    other: Site | None = None
    drawing: str = ""

    def __str__(self) -> str:
        site = f"\nin {self.site}" if self.site else ""
        other = f"\nafter {self.other}" if self.other else ""
        drawing = f"\n{self.drawing}" if self.drawing else ""
        descriptor = f"\ndescriptor: {self.descriptor}" if self.descriptor else ""
        return f"{self.kind.value}: {self.message}{site}{other}{descriptor}{drawing}"

    def as_dict(self) -> dict[str, object]:
        return {
            "kind": self.kind.value,
            "message": self.message,
            "hint": self.hint,
            "buffer": self.buffer,
            "offset": self.offset,
            "descriptor": asdict(self.descriptor) if self.descriptor else None,
            "other": asdict(self.other) if self.other else None,
            **(asdict(self.site) if self.site else {}),
        }


class KernelWarning(UserWarning):
    """Something suspect in a kernel that ran to its end. `fault` has the facts."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


def check_allowed(kinds: Iterable[str]) -> None:
    """Refuses a kind that cannot become a warning. One that already is a warning does no harm."""
    allowed = [kind.value for kind in (*FaultKind, *WarningKind) if kind not in NEVER_ALLOWED]
    for kind in kinds:
        if kind in (each.value for each in NEVER_ALLOWED):
            raise UsageError(f"{kind} cannot be allowed, as a kernel cannot go on from it")
        if kind not in allowed:
            raise UsageError(f"no fault is called {kind}", suggest(kind, allowed))


def unsupported(what: str) -> Fault:
    return Fault(
        FaultKind.UNSUPPORTED_INSTRUCTION,
        f"the emulator does not implement {what}",
        "the kernel may well be right; add what is missing to rocforge.emulator",
    )


def left_the_code(hint: str) -> Fault:
    return Fault(FaultKind.OUT_OF_BOUNDS, "execution has left the kernel's code", hint)
