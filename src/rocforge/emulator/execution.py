"""Runs one launch on the core.

Clusters first run on all threads. That gives the results of one thread as long as no two of them
share what either writes. If they do, or if there is a fault, memory is put back and the launch
starts again on one thread, so neither results nor reports depend on how many there are.
"""

import ctypes
import math
import os
import threading
from collections.abc import Iterator

from rocforge.emulator.abi import EntryState
from rocforge.emulator.doubts import Doubts
from rocforge.emulator.hostcall import Hostcalls
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.native.interface import Event, RegionState, Report, Status
from rocforge.emulator.native.library import Core
from rocforge.emulator.options import Options
from rocforge.emulator.program import Program
from rocforge.emulator.reports import Explainer
from rocforge.gpu.faults import NEVER_ALLOWED, Fault, FaultKind, unsupported

# After so many restarts, the readers of every buffer are recorded.
_PATIENCE = 3
_FETCH = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_uint64)


class Execution:
    """`needs_one_thread` starts as a hint, and ends as what was learnt."""

    def __init__(
        self,
        core: Core,
        program: Program,
        entry: EntryState,
        memory: GlobalMemory,
        options: Options,
        hostcalls: Hostcalls | None = None,
    ) -> None:
        self.needs_one_thread = False
        self._core, self._program, self._options = core.call, program, options
        self._hostcalls, self._memory = hostcalls, memory
        self._explainer = Explainer(program, entry, memory)
        self.dispatch = dispatch = entry.dispatch
        dispatch.step_limit = min(options.step_limit, 2**62)
        dispatch.sees_advance = options.iterate_bounds == "advance"
        dispatch.traces = bool(options.on_transfer)
        self._doubts = Doubts(dispatch)
        self._warnings: dict[object, tuple[tuple[int, int], Fault]] = {}
        self._failure: BaseException | None = None
        self._must_restart = False
        self._lock = threading.Lock()

    @property
    def warnings(self) -> list[Fault]:
        """In the order in which one thread would meet them."""
        return [fault for _, fault in sorted(self._warnings.values(), key=lambda each: each[0])]

    def run(self) -> int:
        """Counts the wave-instructions. Raises `Fault`."""
        dispatch, regions = self.dispatch, self._memory.regions()
        dispatch.regions, dispatch.region_count = regions.ctypes.data, len(regions)
        fetch = _FETCH(self._fetch)
        dispatch.fetch = ctypes.c_void_p.from_buffer(fetch).value
        threads = self._options.threads or len(os.sched_getaffinity(0))
        threads = min(threads, math.prod(dispatch.clusters))
        # What has been printed cannot be taken back.
        dispatch.may_restart = not (dispatch.traces or self._hostcalls)
        restarts = _PATIENCE if dispatch.may_restart else 0
        while True:
            dispatch.is_parallel = restarts > 0 and threads > 1 and not self.needs_one_thread
            dispatch.has_new_writer = False
            self._doubts.publish()
            dispatch.keeps_all |= not restarts
            states = regions["state"]
            states[states == RegionState.READ_ONLY] = RegionState.FRESH
            if not restarts:
                states[states == RegionState.FRESH] = RegionState.TRACKED
            regions["tracking"] = 0
            steps = self._attempt(threads if dispatch.is_parallel else 1)
            if steps is not None:
                break
            self.needs_one_thread |= not dispatch.has_new_writer
            restarts = max(restarts - 1, 0)
        for warning in self.warnings:
            self._options.on_warning(warning)
        if self._failure:
            raise self._failure
        return steps

    def _attempt(self, threads: int) -> int | None:
        """None if the launch must start again."""
        core, dispatch = self._core, self.dispatch
        self._warnings, self._failure, self._must_restart = {}, None, False
        dispatch.stop = False
        dispatch.has_polls = bool(self._program.listing.marks)
        launch = core.begin_launch(ctypes.addressof(dispatch))
        workers, helpers = [core.begin_worker(launch)], []
        try:
            # Most launches end before other threads would have started.
            status: int = Status.NEEDS_CODE
            while status in (Status.NEEDS_CODE, Status.REPORTED):
                status = self.advance(workers[0])
            for _ in range(threads - 1 if status == Status.RUNNING else 0):
                workers.append(core.begin_worker(launch))
                helpers.append(threading.Thread(target=self._help, args=(workers[-1],)))
                helpers[-1].start()
            self._work(workers[0])
            for helper in helpers:
                helper.join()
        except BaseException:
            dispatch.stop = True
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
            raise
        finally:
            if not any(helper.is_alive() for helper in helpers):
                steps = sum(map(core.end_worker, workers))
                core.end_launch(launch, self._must_restart)
        return None if self._must_restart else steps

    def _work(self, worker: int) -> None:
        while self.advance(worker) not in (Status.DONE, Status.RESTART):
            self._options.on_progress()

    def _fetch(self, address: int, chunk: int) -> None:
        try:
            self._memory.fetch(address, chunk)
        except BaseException as error:  # it cannot pass through the core
            self._failure, self.dispatch.stop = error, True

    def _help(self, worker: int) -> None:
        try:
            self._work(worker)
        except BaseException as error:  # the thread that launched raises it
            self._failure, self.dispatch.stop = error, True

    def advance(self, worker: int) -> int:
        """Lets a worker run until it needs Python, and does what it needs. Gives its `Status`."""
        status: int = self._core.run_worker(worker)
        if status == Status.RESTART:
            self._must_restart |= not self._failure
            return status
        for report in self._reports(worker):
            if report.event == Event.DECODED and report.values[2]:
                self._program.resolve(report.values[0], report.values[1])
                self._notice_new_polls()
            elif not (self._failure or self.dispatch.stop):
                with self._lock:
                    self._handle(worker, report)
        return status

    def take_failure(self) -> BaseException | None:
        """For whoever steps through a launch, and goes on after a fault."""
        failure, self._failure, self.dispatch.stop = self._failure, None, False
        return failure

    def _notice_new_polls(self) -> None:
        """A function that is called may poll, and the stores that it waits for must know."""
        if self._program.listing.marks and not self.dispatch.has_polls:
            self.dispatch.has_polls = True
            if self.dispatch.may_restart:
                self.dispatch.has_new_writer = self.dispatch.stop = True

    def _reports(self, worker: int) -> Iterator[Report]:
        number = 0
        while address := self._core.get_report(worker, number):
            yield Report.from_address(address)
            number += 1

    def _handle(self, worker: int, report: Report) -> None:
        if report.event == Event.TRANSFER:
            if self._options.on_transfer:
                self._options.on_transfer(self._explainer.trace(report))
            return
        if report.event == Event.INTERRUPT:
            self._serve(report)
            return
        fault, is_warning = self._explainer.explain(report)
        if fault.kind is FaultKind.TRAP and self._hostcalls and self._hostcalls.last_error:
            fault.message += f": {self._hostcalls.last_error}"
        fault = self._doubts.race_behind(report) or fault
        is_allowed = fault.kind.value in self._options.allow and fault.kind not in NEVER_ALLOWED
        if not (is_warning or is_allowed):
            may_doubt = self.dispatch.may_restart and not self.dispatch.is_parallel
            if may_doubt and self._doubts.add(report, fault):
                self.dispatch.stop = True
            else:
                self._fail(fault)
            return
        self._core.mute(worker, ctypes.addressof(report))
        # Of the clusters that meet it, the first is named.
        key, order = (
            (report.place.address, report.event, fault.kind),
            (report.place.cluster, report.steps),
        )
        if key not in self._warnings or order < self._warnings[key][0]:
            self._warnings[key] = order, fault

    def _serve(self, report: Report) -> None:
        try:
            if not self._hostcalls:
                raise unsupported("sendmsg(MSG_INTERRUPT) in a kernel without a hostcall buffer")
            self._hostcalls.serve()
        except Fault as fault:
            fault.site = self._explainer.site(report.place)
            self._fail(fault)

    def _fail(self, fault: Fault) -> None:
        if not self.dispatch.is_parallel:
            self._failure = fault
        self.dispatch.stop = True
