"""Reads the verdicts from a test's output."""

import re
from collections.abc import Callable

from .job import Score


def last_verdict(pattern: str) -> Callable[[str], Score]:
    def score(output: str) -> Score:
        verdicts = re.findall(pattern, output, re.MULTILINE)
        if not verdicts:
            return Score()
        return {"pass": Score(passed=1), "skip": Score(skipped=1)}.get(verdicts[-1].lower(), Score(failed=1))

    return score


verdict = last_verdict(r"^verdict: (\w+)")


def total(pattern: str, output: str) -> int:
    return sum(map(int, re.findall(pattern, output)))


def pytest_score(output: str) -> Score:
    last = "".join(re.findall(r"(?m)^\d+ \w+.* in [\d.]+s.*$", output)[-1:])
    failed = total(r"(\d+) (?:failed|error)", last)
    skipped = total(r"(\d+) (?:skipped|xfailed)", last)
    return Score(total(r"(\d+) x?passed", last), failed, skipped)
