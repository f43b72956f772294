"""Runs a pipeline's steps, and leaves their logs and reports in one folder."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.containers import runtime
from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.core.redaction import redact
from rocforge.core.settings import Settings
from rocforge.devtools.pipeline import reports
from rocforge.devtools.pipeline.definition import Job
from rocforge.devtools.pipeline.display import Display
from rocforge.devtools.pipeline.result import StepResult


@dataclass(frozen=True)
class Run:
    settings: Settings
    display: Display
    folder: Path  # where the commands run
    out: Path
    values: Mapping[str, str] = field(default_factory=dict)
    required: Collection[str] = ()  # steps that fail, rather than skip, without what they need
    keep_going: bool = False

    def execute(self, jobs: Sequence[Job]) -> list[StepResult]:
        """The reports are written even if the run is stopped."""
        self.out.mkdir(parents=True, exist_ok=True)
        results: list[StepResult] = []
        try:
            for job in jobs:
                failed = [result.name for result in results if result.status == "fail"]
                if failed and not self.keep_going:
                    results.append(StepResult(job.name, "skip", reason=f"{failed[0]} failed"))
                elif lack := _lack(job, self.settings):
                    is_required = job.name in self.required
                    results.append(StepResult(job.name, "fail" if is_required else "skip", lack))
                else:
                    results.append(self._run(job))
                self.display.result(results[-1])
        finally:
            stopped = [StepResult(job.name, "fail", "stopped") for job in jobs[len(results) :]]
            (self.out / "junit.xml").write_text(reports.as_junit(results + stopped), "utf-8")
            summary = reports.as_markdown(results + stopped)
            (self.out / "summary.md").write_text(summary, "utf-8")
            self.display.summary(summary)
        return results

    def _run(self, job: Job) -> StepResult:
        report = self.out / f"{job.name}.junit"
        report.unlink(missing_ok=True)
        argv = job.argv({**self.values, "out": str(self.out), "junit": str(report)})
        env = {"ROCFORGE_HOME": str(self.settings.home), "ROCFORGE_CACHE": self.settings.cache}
        lines: list[str] = []
        start = time.monotonic()
        with (self.out / f"{job.name}.log").open("w") as log, self.display.group(job.name):

            def follow(line: str) -> None:
                lines.append(text := redact(line))
                log.write(text)
                self.display.write(text)

            follow(f"$ {process.quote(argv, env=job.env)}\n")
            try:
                code = process.run(
                    argv, cwd=self.folder, env=env | job.env, on_line=follow, check=False
                ).exit_code
                reason = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
            except UsageError as error:
                code, reason = error.exit_code, str(error)
        seconds, output, tests = time.monotonic() - start, "".join(lines), reports.suites(report)
        report.unlink(missing_ok=True)  # junit.xml has it, and a CI system would count it twice
        if code:
            return StepResult(job.name, "fail", reason, seconds, output, tests)
        return StepResult(job.name, "pass", "", seconds, output, tests)


def _lack(job: Job, settings: Settings) -> str:
    if job.needs == "cache" and (not settings.cache or settings.offline):
        return "ROCFORGE_OFFLINE is set" if settings.cache else "ROCFORGE_CACHE is not set"
    return runtime.engine_problem() if job.needs == "engine" else ""
