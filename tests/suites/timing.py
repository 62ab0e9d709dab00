"""Times whole processes under clsan and on PoCL, with empty caches and with warm ones."""

import statistics
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from .job import Job, run

WARM_RUNS = 2


def measure(job: Job, clsan: list[str] | None, logs: Path, timeout: float) -> tuple[float, float] | None:
    """Seconds with empty caches, and the least with warm ones. `None` if the job fails."""
    on_pocl = job.reference.environment if job.reference and not clsan else {}
    with TemporaryDirectory() as cache:
        environment = job.environment | on_pocl | {"XDG_CACHE_HOME": cache}
        timed = replace(job, environment=environment, reference=None)
        seconds = []
        for _ in range(1 + WARM_RUNS):
            outcome = run(timed, clsan, logs, timeout)
            has_result = (outcome.log.parent / "result").exists()
            if outcome.is_cut_short or not (has_result if job.reference else not outcome.score.failed):
                return None
            seconds.append(outcome.seconds)
    return seconds[0], min(seconds[1:])


def runs_on_pocl(job: Job) -> bool:
    return not job.options and not (job.reference and "disabled" in job.reference.environment.values())


def print_times(jobs: list[Job], clsan: list[str], logs: Path, timeout: float) -> None:
    print(f"{'seconds':36}{'cold':>8}{'PoCL':>8}{'ratio':>7}{'warm':>8}{'PoCL':>8}{'ratio':>7}")
    ratios = []
    for job in filter(runs_on_pocl, jobs):
        theirs = measure(job, None, logs, timeout)
        ours = theirs and measure(job, clsan, logs, timeout)
        if not theirs or not ours:
            print(f"{job.title:36}  fails {'under clsan' if theirs else 'on PoCL'}", flush=True)
            continue
        pairs = list(zip(ours, theirs, strict=True))
        ratios.append([own / peer for own, peer in pairs])
        print(f"{job.title:36}" + "".join(f"{own:8.2f}{peer:8.2f}{own / peer:7.2f}" for own, peer in pairs), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(f"{'geometric mean':36}" + "".join(f"{mean:23.2f}" for mean in means))
