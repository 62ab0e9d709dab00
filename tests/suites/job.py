"""One process of a suite, and its outcome."""

import array
import json
import math
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = Path(__file__).resolve().with_name("programs")


@dataclass(frozen=True)
class Score:
    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class Reference:
    """How the numbers that a job saves in the file `result` must agree with those of a run on PoCL."""

    typecode: str
    tolerance: float
    """Absolute for integers, and relative to the largest number for floats."""
    environment: dict[str, str] = field(default_factory=dict)
    share: float = 1.0
    """The share of the numbers that must be within the tolerance."""

    def agree(self, *files: Path) -> bool:
        ours, theirs = (array.array(self.typecode, file.read_bytes() if file.exists() else b"") for file in files)
        if not theirs or len(ours) != len(theirs):
            return False
        bound = self.tolerance * (max(map(abs, theirs)) if self.typecode == "f" else 1)
        close = sum(math.isclose(a, b, rel_tol=0, abs_tol=bound) for a, b in zip(ours, theirs, strict=True))
        return close >= self.share * len(theirs)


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
    options: list[str] = field(default_factory=list)
    """For clsan."""
    reference: Reference | None = None
    """Replaces `score`."""

    @property
    def title(self) -> str:
        return f"{self.suite}/{self.name}"


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    key: str
    """How known.txt names it."""


@dataclass
class Outcome:
    job: Job
    score: Score
    seconds: float
    log: Path
    problem: str = ""
    is_cut_short: bool = False
    """Whether the process crashed or timed out."""
    launches: int = 0
    findings: list[Finding] = field(default_factory=list)


def run(job: Job, clsan: list[str] | None, logs: Path, timeout: float) -> Outcome:
    """Runs a job under the `clsan` command, or on PoCL when there is none."""
    directory = logs / re.sub(r"[^\w.-]", "_", job.title)
    log = directory / "output.log"
    report = directory / "report.json"
    launcher = [*clsan, *job.options, "--error-exitcode", "0", "--json", str(report), "--"] if clsan else []
    environment = {**os.environ, "OCL_ICD_VENDORS": "pocl.icd", **job.environment}
    on_pocl = environment | (job.reference.environment if job.reference else {})
    prepare(directory, job)
    start = time.monotonic()
    problem = execute([*launcher, *job.command], environment if clsan else on_pocl, log, timeout)
    seconds = time.monotonic() - start
    outcome = Outcome(job, job.score(log.read_text(errors="replace")), seconds, log, problem, bool(problem))
    if job.reference:
        prepare(directory / "pocl", job)
        execute(job.command, on_pocl, directory / "pocl" / log.name, timeout)
        agree = job.reference.agree(directory / "result", directory / "pocl" / "result")
        outcome.score = Score(passed=1) if agree else Score(failed=1)
    if clsan:
        read_report(report, outcome)
    if outcome.score == Score():
        outcome.problem = outcome.problem or "no verdict"
    if outcome.problem and not outcome.score.failed:
        outcome.score = Score(failed=max(1, outcome.score.passed), skipped=outcome.score.skipped)
    return outcome


def prepare(directory: Path, job: Job) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    for name, text in job.files.items():
        (directory / name).write_text(text)


def execute(command: list[str], environment: dict[str, str], log: Path, timeout: float) -> str:
    """Returns what was wrong with the way the process ended, if anything."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=log.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    # `wait` with a timeout polls, which would add up to 50 ms to each time.
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    waiter.join(timeout)
    if waiter.is_alive():
        # On SIGTERM clsan still writes its report, with the place that a running kernel has reached.
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        return "timed out"
    status = process.returncode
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
        kind = finding["kind"]
        place = finding["location"] or {"file": "?", "line": 0}
        text = f"{finding['message']} ({place['file']}:{place['line']})"
        # Tests pass wrong arguments on purpose, but all that an application draws is judged, kernel by kernel.
        if outcome.job.suite == "applications":
            outcome.findings.append(Finding(kind, text, f"{finding['severity']}:{kind}:{finding['kernel'] or 'host'}"))
        elif finding["severity"] == "error":
            outcome.findings.append(Finding(kind, text, kind))
