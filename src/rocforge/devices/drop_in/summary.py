"""The end of an emulation's output: as text, and as JSON."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from rocforge.devices.drop_in.journal import Ended, Entry, Finding, Started

_MOST_SHOWN = 20
_NO_LAUNCH = (
    "no kernel was launched, so the emulator has checked nothing\n"
    "hint: look for skipped tests, and for a script that replaces PYTHONPATH or LD_LIBRARY_PATH"
)


@dataclass
class _Kernel:
    launches: int = 0
    unfinished: int = 0
    instructions: int = 0
    seconds: float = 0.0


@dataclass
class _Group:
    """The findings of one kind at one source line of one kernel."""

    first: Finding
    count: int = 0
    tests: dict[str, None] = field(default_factory=dict)

    def as_text(self) -> str:
        first = self.first
        heading = [
            "FAULT" if first.is_fault else "warning",
            first.kind,
            *([f"in {first.kernel}"] if first.kernel else []),
            *([f"at {first.source}"] if first.source else []),
            *([f"({self.count} times)"] if self.count > 1 else []),
        ]
        details = [first.message]
        if first.is_fault:
            tests = [*self.tests]
            others = f", and {len(tests) - 1} more" if len(tests) > 1 else ""
            details += [f"hint: {first.hint}"] if first.hint else []
            details += [f"test: {tests[0]}{others}"] if tests else []
            details += [f"saved: {first.saved}"] if first.saved else []
        return "\n".join([" ".join(heading), textwrap.indent("\n".join(details), "  ")])

    def as_dict(self) -> dict[str, object]:
        first = self.first
        return {
            **first.facts,
            **{name: getattr(first, name) for name in ("kind", "message", "hint", "saved")},
            "kernel": first.kernel or None,
            "source": first.source,
            "count": self.count,
            "tests": [*self.tests],
        }


class Summary:
    def __init__(self, chip: str, entries: Iterable[Entry], image: str = "") -> None:
        self._chip, self._image = chip, image
        self._kernels: dict[str, _Kernel] = {}
        groups: dict[object, _Group] = {}
        for entry in entries:
            if isinstance(entry, Finding):
                group = groups.setdefault(_place_of(entry), _Group(entry))
                group.count += 1
                group.tests |= {entry.test: None} if entry.test else {}
            else:
                self._count(entry)
        self.faults = [group for group in groups.values() if group.first.is_fault]
        self.warnings = [group for group in groups.values() if not group.first.is_fault]
        self.launches = sum(kernel.launches for kernel in self._kernels.values())
        self._unfinished = sum(kernel.unfinished for kernel in self._kernels.values())

    def _count(self, entry: Started | Ended) -> None:
        kernel = self._kernels.setdefault(entry.kernel, _Kernel())
        if isinstance(entry, Started):
            kernel.launches += 1
            kernel.unfinished += 1
        else:
            kernel.unfinished -= 1
            kernel.instructions += entry.instructions
            kernel.seconds += entry.seconds

    def as_text(self) -> str:
        groups = [*self.faults, *self.warnings]
        shown = max(_MOST_SHOWN, len(self.faults))
        lines = [group.as_text() for group in groups[:shown]]
        if rest := Counter(group.first.kind for group in groups[shown:]):
            kinds = ", ".join(f"{count} {kind}" for kind, count in rest.most_common())
            lines.append(f"more warnings, which --json lists: {kinds}")
        if not self.launches:
            lines.append(_NO_LAUNCH)
        counts = [
            f"{_counted(self.launches, 'launch', 'launches')} "
            f"of {_counted(len(self._kernels), 'kernel', 'kernels')}",
            *([f"{self._unfinished} cut short"] if self._unfinished else []),
            _counted(len(self.faults), "fault", "faults"),
            _counted(len(self.warnings), "warning", "warnings"),
        ]
        return "\n".join([*lines, f"{', '.join(counts)}; {self._chip} emulated, not on a GPU"])

    def as_json(self, exit_code: int) -> str:
        """`exit_code` is the command's own."""
        document = {
            "runtime": "container" if self._image else "host",
            "image": self._image or None,
            "chip": self._chip,
            "emulated": True,
            "exit_code": exit_code,
            "launches": self.launches,
            "kernels": [{"name": name, **vars(kernel)} for name, kernel in self._kernels.items()],
            "faults": [group.as_dict() for group in self.faults],
            "warnings": [group.as_dict() for group in self.warnings],
        }
        return json.dumps(document, indent=2) + "\n"


def _place_of(finding: Finding) -> object:
    place = finding.source or finding.facts.get("address") or finding.kernel or finding.message
    return finding.is_fault, finding.kind, finding.kernel, place


def _counted(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"
