"""Times commands in interleaved rounds, and checks what each run left."""

import os
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from system import BenchError, fresh, say

TIMEOUT_SECONDS = 300


class CommandFailed(BenchError):
    """The command under test exited with an error."""


@dataclass(frozen=True)
class Job:
    """A command that runs in `directory` and writes only under its `out`."""

    directory: Path
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)
    # Glob under `out`, to the size of the file that it must match.
    expect: dict[str, int] = field(default_factory=dict)
    # What to empty before each run, relative to `directory`.
    resets: str | None = "out"
    # A check around each run, outside its time.
    guard: Callable[[], AbstractContextManager[None]] = nullcontext

    @property
    def out(self) -> Path:
        return self.directory / "out"

    def reset(self) -> None:
        if self.resets:
            fresh(self.directory / self.resets)

    def check(self) -> None:
        for pattern, size in self.expect.items():
            found = [path.stat().st_size for path in self.out.glob(pattern)]
            if size not in found:
                raise BenchError(f"{self.out}/{pattern} is not there with {size} bytes")


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_bytes: int


def execute(job: Job, *wrapper: str) -> float:
    """Run the job once, check its output, and return the seconds it took."""
    # A bare environment keeps the user's proxies and settings out.
    env = {"PATH": os.environ["PATH"], "HOME": str(job.out / "home"), **job.env}
    Path(env["HOME"]).mkdir(parents=True, exist_ok=True)
    log = job.directory / "output.log"
    with job.guard(), log.open("wb") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            [*wrapper, *job.command],
            cwd=job.directory,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        # `wait(timeout)` polls, which would round the time up.
        timer = threading.Timer(TIMEOUT_SECONDS, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        try:
            status = child.wait()
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
    if status != 0:
        tail = log.read_text(errors="replace")[-2000:]
        raise CommandFailed(f"{job.directory.name} exited with {status}:\n{tail}")
    job.check()
    return seconds


def _sample(job: Job) -> Result:
    # A child of Python starts with Python's peak RSS; a child of GNU time does not.
    report = job.directory / "rss"
    job.reset()
    os.sync()
    seconds = execute(job, "time", "--format=%M", f"--output={report}")
    # Removing now spares the disk the writing of pages that nobody will read.
    job.reset()
    return Result(seconds, int(report.read_text()) * 1024)


def race(label: str, jobs: Mapping[str, Job], runs: int) -> dict[str, Result]:
    """Return each job's median time and its highest peak RSS."""
    names = list(jobs)
    samples: dict[str, list[Result]] = {name: [] for name in names}
    for index in range(runs if names else 0):
        say(f"{label}: round {index + 1} of {runs}")
        # Rotated, so that nobody always runs in the same one's wake.
        first = index % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(_sample(jobs[name]))
    return {
        name: Result(
            statistics.median(result.seconds for result in results),
            max(result.peak_bytes for result in results),
        )
        for name, results in samples.items()
    }


def sprint(label: str, jobs: Mapping[str, Job], runs: int) -> dict[str, Result]:
    """Like `race`, for jobs so short that starting GNU time would show."""
    memory = race(label, jobs, 1)
    rounds = [{name: execute(job) for name, job in jobs.items()} for _ in range(runs)]
    return {
        name: Result(statistics.median(row[name] for row in rounds), peak.peak_bytes)
        for name, peak in memory.items()
    }
