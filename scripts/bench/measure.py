"""Times commands in interleaved rounds, and checks what each run left."""

import functools
import os
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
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
    # A JSON-RPC request for a server. The time then ends with its answer.
    request: str | None = None
    # A directory whose size is reported, relative to `directory`.
    product: str | None = None

    @property
    def out(self) -> Path:
        return self.directory / "out"

    def with_arguments(self, *arguments: str) -> "Job":
        return replace(self, command=[self.command[0], *arguments])

    def product_bytes(self) -> int | None:
        if not self.product:
            return None
        paths = (self.directory / self.product).rglob("*")
        return sum(path.stat().st_size for path in paths if path.is_file())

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
    peak_bytes: int | None = None
    product_bytes: int | None = None


# The label of each row, to each contender's result.
Rows = dict[str, dict[str, Result]]


def _ask(server: subprocess.Popen[bytes], request: str) -> int:
    """Wait for the server's answer. Return 0 if it is a result, as for a command."""
    assert server.stdin and server.stdout
    server.stdin.write(f"{request}\n".encode())
    server.stdin.flush()
    return 0 if b'"result"' in server.stdout.readline() else 1


def execute(job: Job, *wrapper: str) -> float:
    """Run the job once, check its output, and return the seconds it took."""
    # A bare environment keeps the user's proxies and settings out.
    env = {"PATH": os.environ["PATH"], "HOME": str(job.out / "home"), **job.env}
    Path(env["HOME"]).mkdir(parents=True, exist_ok=True)
    log = job.directory / "output.log"
    with job.guard(), log.open("wb") as output:
        start = time.perf_counter()
        with subprocess.Popen(
            [*wrapper, *job.command],
            cwd=job.directory,
            env=env,
            stdin=subprocess.PIPE if job.request else subprocess.DEVNULL,
            stdout=subprocess.PIPE if job.request else output,
            stderr=output,
            process_group=0,
        ) as child:
            # `wait(timeout)` polls, which would round the time up.
            kill = functools.partial(os.killpg, child.pid, signal.SIGKILL)
            timer = threading.Timer(TIMEOUT_SECONDS, kill)
            timer.start()
            try:
                status = _ask(child, job.request) if job.request else child.wait()
                seconds = time.perf_counter() - start
            finally:
                timer.cancel()
                if child.poll() is None:
                    kill()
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
    result = Result(seconds, int(report.read_text()) * 1024, job.product_bytes())
    # Removing now spares the disk the writing of pages that nobody will read.
    job.reset()
    return result


def _in_turn(names: list[str], round_index: int) -> list[str]:
    """Rotate the order, so that nobody always runs in the same one's wake."""
    first = round_index % len(names)
    return names[first:] + names[:first]


def race(label: str, jobs: Mapping[str, Job], runs: int) -> dict[str, Result]:
    """Return each job's median time and its highest peak RSS."""
    samples: dict[str, list[Result]] = {name: [] for name in jobs}
    for index in range(runs if jobs else 0):
        say(f"{label}: round {index + 1} of {runs}, load {os.getloadavg()[0]:.1f}")
        for name in _in_turn(list(jobs), index):
            samples[name].append(_sample(jobs[name]))
    return {
        name: Result(
            statistics.median(result.seconds for result in results),
            max(result.peak_bytes or 0 for result in results),
            results[-1].product_bytes,
        )
        for name, results in samples.items()
    }


def sprint(label: str, jobs: Mapping[str, Job], runs: int) -> dict[str, Result]:
    """Like `race`, for jobs so short that starting GNU time would show."""
    say(f"{label}: {runs} rounds, load {os.getloadavg()[0]:.1f}")
    # An untimed start fills the page cache, and lets Python write its bytecode.
    for job in jobs.values():
        execute(job)
    os.sync()

    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for index in range(runs):
        for name in _in_turn(list(jobs), index):
            jobs[name].reset()
            samples[name].append(execute(jobs[name]))
    return {name: Result(statistics.median(times)) for name, times in samples.items()}
