"""One process of a suite, and its outcome."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Score:
    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class Job:
    suite: str
    name: str
    command: list[str]
    score: Callable[[str], Score]
    """Reads the verdicts from the process's output."""
    environment: dict[str, str] = field(default_factory=dict)
    quick: bool = False
    """Whether it is part of the sample that CI runs."""
    needs_launch: bool = False
    """Whether the program would pass without running a kernel, by falling back to the host."""

    files: dict[str, str] = field(default_factory=dict)
    """The names and text of files that it needs in its working directory."""

    @property
    def title(self) -> str:
        return f"{self.suite}/{self.name}"


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str


@dataclass
class Outcome:
    job: Job
    score: Score
    seconds: float
    log: Path
    problem: str = ""
    launches: int = 0
    errors: list[Finding] = field(default_factory=list)


def run(job: Job, clsan: list[str] | None, logs: Path, timeout: float) -> Outcome:
    """Runs a job under the `clsan` command, or on PoCL when there is none."""
    stem = re.sub(r"[^\w.-]", "_", job.title)
    log = logs / f"{stem}.log"
    report = logs / f"{stem}.json"
    report.unlink(missing_ok=True)
    for name, text in job.files.items():
        (logs / name).write_text(text)
    launcher = [*clsan, "--error-exitcode", "0", "--json", str(report), "--"] if clsan else []
    environment = {**os.environ, "OCL_ICD_VENDORS": "pocl.icd", **job.environment}
    start = time.monotonic()
    problem = execute([*launcher, *job.command], environment, log, timeout)
    outcome = Outcome(job, job.score(log.read_text(errors="replace")), time.monotonic() - start, log, problem)
    if clsan:
        read_report(report, outcome)
    if outcome.score == Score():
        outcome.problem = outcome.problem or "no verdict"
    if outcome.problem and not outcome.score.failed:
        outcome.score = Score(failed=max(1, outcome.score.passed), skipped=outcome.score.skipped)
    return outcome


def execute(command: list[str], environment: dict[str, str], log: Path, timeout: float) -> str:
    """Returns what was wrong with the way the process ended, if anything."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=log.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        status = process.wait(timeout)
    except subprocess.TimeoutExpired:
        # On SIGTERM clsan still writes its report, with the place that a running kernel has reached.
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        return "timed out"
    return f"exit status {status}" if status < 0 or status >= 125 else ""


def read_report(path: Path, outcome: Outcome) -> None:
    try:
        report = json.loads(path.read_text())
    except (OSError, ValueError):
        outcome.problem = outcome.problem or "no report"
        return
    outcome.launches = report["summary"]["launches"]
    if outcome.job.needs_launch and not outcome.launches:
        outcome.problem = outcome.problem or "no kernel ran"
    for finding in report["findings"]:
        if finding["severity"] == "error":
            place = finding["location"] or {"file": "?", "line": 0}
            outcome.errors.append(Finding(finding["kind"], f"{finding['message']} ({place['file']}:{place['line']})"))
