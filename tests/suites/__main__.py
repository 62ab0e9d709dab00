"""Runs outside test suites under clsan, and prints what passed and their error findings.

Exits with 1 if a test fails or has an error finding that known.txt does not account for, or if a test no longer
has a finding that known.txt lists for it.
"""

import argparse
import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from .catalogue import all_jobs
from .job import Job, Outcome, run
from .timing import print_times


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/suites", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run the tests whose SUITE/NAME holds one of these; * is wild")
    parser.add_argument("--quick", action="store_true", help="run only the sample that CI runs")
    parser.add_argument("--list", action="store_true", help="print the names instead of running them")
    parser.add_argument("--pocl", action="store_true", help="run on PoCL, unchecked, for comparison")
    parser.add_argument("--times", action="store_true", help="time each test beside PoCL, with empty and warm caches")
    parser.add_argument("--flags", default="", help="options for clsan, as --flags='...'")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at a time")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for each process")
    parser.add_argument("--logs", type=Path, required=True, help="where each test's output and report go")
    return parser.parse_args()


def read_known() -> list[tuple[str, str]]:
    lines = Path(__file__).with_name("known.txt").read_text(encoding="utf-8-sig").splitlines()
    rows = (line.split(maxsplit=1) for line in lines if line.strip() and not line.startswith("#"))
    return [(what, pattern.strip()) for what, pattern in rows]


def unexpected_results(outcome: Outcome, known: list[tuple[str, str]]) -> list[str]:
    events = [(finding.key, f"{finding.key}: {finding.text}") for finding in outcome.findings]
    if outcome.score.failed:
        events.append(("fails", f"{outcome.problem or 'failed'}; see {outcome.log}"))
    allowed = {what for what, pattern in known if fnmatchcase(outcome.job.title, pattern)}
    return [f"{outcome.job.title}: {text}" for what, text in events if what not in allowed]


def missing_findings(outcome: Outcome, known: list[tuple[str, str]]) -> list[str]:
    """Each listed finding is a real bug in the test, so losing it is a regression."""
    listed = {what for what, pattern in known if what != "fails" and fnmatchcase(outcome.job.title, pattern)}
    lost = sorted(listed - {finding.key for finding in outcome.findings})
    return [f"{outcome.job.title}: no {kind} was found; see {outcome.log}" for kind in lost]


def is_in_sample(job: Job, known: list[tuple[str, str]]) -> bool:
    """piglit's tests are short, so the sample has all of those with a known finding."""
    is_listed = any(what != "fails" and fnmatchcase(job.title, pattern) for what, pattern in known)
    return job.quick or (is_listed and job.suite.startswith("piglit"))


def print_table(outcomes: list[Outcome]) -> None:
    print(f"{'suite':16}{'passed':>8}{'failed':>8}{'skipped':>9}{'launches':>10}{'seconds':>9}  findings")
    for suite in dict.fromkeys(outcome.job.suite for outcome in outcomes):
        rows = [outcome for outcome in outcomes if outcome.job.suite == suite]
        kinds = [finding.kind for row in rows for finding in row.findings]
        print(
            f"{suite:16}{sum(row.score.passed for row in rows):8}{sum(row.score.failed for row in rows):8}"
            f"{sum(row.score.skipped for row in rows):9}{sum(row.launches for row in rows):10}"
            f"{sum(row.seconds for row in rows):9.0f}  "
            + (", ".join(f"{kinds.count(kind)} {kind}" for kind in sorted(set(kinds))) or "none")
        )


def main() -> int:
    options = parse_arguments()
    known = read_known()
    jobs = [job for job in all_jobs() if not options.quick or is_in_sample(job, known)]
    jobs = [job for job in jobs if any(fnmatchcase(job.title, f"*{part}*") for part in options.patterns or [""])]
    if not jobs:
        sys.exit(f"No test matches {' '.join(options.patterns)}; --list prints the names.")
    if options.list:
        print("\n".join(job.title for job in jobs))
        return 0

    clsan = None if options.pocl else [os.environ["CLSAN"], *shlex.split(options.flags)]
    logs = options.logs.resolve() / ("pocl" if options.pocl else "clsan")
    logs.mkdir(parents=True, exist_ok=True)
    if clsan and options.times:
        print_times(jobs, clsan, logs, options.timeout)
        return 0
    # Options such as --checks may rightly remove a finding.
    required = [] if options.pocl or options.flags else known
    outcomes = []
    unexpected = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(lambda job: run(job, clsan, logs, options.timeout), jobs):
            outcomes.append(outcome)
            for line in unexpected_results(outcome, known) + missing_findings(outcome, required):
                unexpected += 1
                print(line, flush=True)
    print_table(outcomes)
    print(f"{unexpected} failures and findings differ from tests/suites/known.txt")
    return int(unexpected > 0)


sys.exit(main())
