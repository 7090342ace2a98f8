"""The results as Markdown."""

import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

from arena import LABELS, OURS
from measure import Result
from programs import Program
from scenarios import DIRECT, NOOP_RUNS_FACTOR, UNPACKED, Rows
from system import run

TITLES = {
    "cold": "Cold install",
    "noop": "Already installed",
    "run": "Through `hatpin run` and `mise exec`",
    "warm": "From the cache, and cold",
    "verify": "Hashing what is installed",
    "bz2": "bzip2",
    "scale": "hatpin at scale",
}


def _markdown(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in [head, rule, *body])


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.{1 if size < 10e6 else 0}f} MB"


def _cell(result: Result) -> str:
    seconds = result.seconds
    time = f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"
    return f"{time} ({_megabytes(result.peak_bytes)})"


def _ratios(results: Mapping[str, Result]) -> dict[str, str]:
    seconds = {name: result.seconds for name, result in results.items()}
    if "10x" in seconds:
        return {"Growth in time": f"{seconds['10x'] / seconds['1x']:.1f}x"}
    if DIRECT in seconds:
        ours, mise = (seconds[name] - seconds[DIRECT] for name in ("hatpin", "mise"))
        return {"What hatpin adds over what mise adds": f"{ours / mise:.2f}x"}
    ratios = {}
    peers = [name for name in seconds if name in LABELS.keys() - {*OURS, "curl"}]
    if UNPACKED in seconds:
        return {
            f"Speed over {LABELS[name]} cold": f"{seconds[name] / seconds[UNPACKED]:.2f}x"
            for name in ("hatpin", *peers)
        }
    if "hatpin" in seconds and peers:
        best = min(peers, key=seconds.__getitem__)
        speed = seconds[best] / seconds["hatpin"]
        ratios["hatpin's speed over the fastest peer's"] = (
            f"{speed:.2f}x ({LABELS[best]})"
        )
    if "hatpin-probes" in seconds and "mise" in seconds:
        ratios["Time with probes over mise's"] = (
            f"{seconds['hatpin-probes'] / seconds['mise']:.2f}x"
        )
    if "hatpin" in seconds and "curl" in seconds:
        ratios["hatpin's time over curl's"] = (
            f"{seconds['hatpin'] / seconds['curl']:.2f}x"
        )
    return ratios


def timings(group: str, rows: Rows) -> str:
    cells = {
        label: {LABELS.get(name, name): _cell(each) for name, each in results.items()}
        | _ratios(results)
        for label, results in rows.items()
    }
    head = [TITLES[group], *next(iter(cells.values()))]
    return _markdown(head, [[label, *row.values()] for label, row in cells.items()])


def sizes(programs: Mapping[str, Program]) -> str:
    body = [
        [LABELS[name], _megabytes(program.path.stat().st_size)]
        for name, program in programs.items()
    ]
    return _markdown(["Binary", "Size"], body)


def _hardware(work: Path) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(line for line in lines if line.startswith("model name"))
    # These make SHA-256 several times as fast, which moves every row.
    sha = "with" if any("sha_ni" in line for line in lines) else "without"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    filesystem = run("df", "--output=fstype", work).split()[-1]
    return (
        f"{model.partition(': ')[2]} {sha} SHA extensions,"
        f" {len(os.sched_getaffinity(0))} cores,"
        f" {memory / 2**30:.0f} GiB, Linux {platform.release()}, {filesystem}"
    )


def conditions(programs: Mapping[str, Program], work: Path, runs: int) -> str:
    versions = [f"{LABELS[name]} {each.version}" for name, each in programs.items()]
    versions += [
        f"curl {run('curl', '--version').split()[1]}",
        f"tar {run('tar', '--version').splitlines()[0].split()[-1]}",
        f"OpenSSL {run('openssl', 'version').split()[1]}",
        f"lbzip2 {run('lbzip2', '--version').split()[2]}",
    ]
    return (
        f"- Hardware: {_hardware(work)}.\n"
        f"- Versions: {', '.join(versions)}.\n"
        f"- Times are medians of {runs} runs"
        f" ({runs * NOOP_RUNS_FACTOR} with nothing to do).\n"
        "- In brackets: the peak RSS of the largest single process, which can be"
        " a probed tool. DotSlash, shell and curl start processes for each tool.\n"
    )
