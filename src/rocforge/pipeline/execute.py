"""Runs a pipeline's steps, and leaves their logs and reports in one folder."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge import process
from rocforge.containers import choice
from rocforge.errors import UsageError
from rocforge.pipeline import Job, reports
from rocforge.pipeline.display import Display
from rocforge.pipeline.outcome import Outcome
from rocforge.redaction import redact
from rocforge.settings import Settings


@dataclass(frozen=True)
class Run:
    settings: Settings
    display: Display
    folder: Path  # where the commands run
    out: Path
    values: Mapping[str, str] = field(default_factory=dict)
    required: Collection[str] = ()  # steps that fail, rather than skip, without what they need
    keep_going: bool = False

    def execute(self, jobs: Sequence[Job]) -> list[Outcome]:
        """The reports are written even if the run is stopped."""
        self.out.mkdir(parents=True, exist_ok=True)
        outcomes: list[Outcome] = []
        try:
            for job in jobs:
                failed = [outcome.name for outcome in outcomes if outcome.status == "fail"]
                if failed and not self.keep_going:
                    outcomes.append(Outcome(job.name, "skip", reason=f"{failed[0]} failed"))
                elif lack := _lack(job, self.settings):
                    is_required = job.name in self.required
                    outcomes.append(Outcome(job.name, "fail" if is_required else "skip", lack))
                else:
                    outcomes.append(self._run(job))
                self.display.outcome(outcomes[-1])
        finally:
            stopped = [Outcome(job.name, "fail", "stopped") for job in jobs[len(outcomes) :]]
            (self.out / "junit.xml").write_text(reports.as_junit(outcomes + stopped), "utf-8")
            summary = reports.as_markdown(outcomes + stopped)
            (self.out / "summary.md").write_text(summary, "utf-8")
            self.display.summary(summary)
        return outcomes

    def _run(self, job: Job) -> Outcome:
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
            return Outcome(job.name, "fail", reason, seconds, output, tests)
        return Outcome(job.name, "pass", "", seconds, output, tests)


def _lack(job: Job, settings: Settings) -> str:
    if job.needs == "cache" and (not settings.cache or settings.offline):
        return "ROCFORGE_OFFLINE is set" if settings.cache else "ROCFORGE_CACHE is not set"
    return choice.engine_problem() if job.needs == "engine" else ""
