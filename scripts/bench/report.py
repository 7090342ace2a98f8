"""The results as Markdown."""

import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

from arena import LABELS
from groups import Group
from measure import Result, Rows
from package_scenarios import ACP_RUNS_FACTOR, START_RUNS_FACTOR
from packages import PYTHON, Packages
from programs import Program
from scenarios import NOOP_RUNS_FACTOR
from system import run


def _markdown(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in [head, rule, *body])


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.{1 if size < 10e6 else 0}f} MB"


def _cell(result: Result) -> str:
    seconds = result.seconds
    cell = f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"
    if result.peak_bytes:
        cell += f" ({_megabytes(result.peak_bytes)})"
    if result.product_bytes:
        cell += f", makes {_megabytes(result.product_bytes)}"
    return cell


def timings(group: Group, rows: Rows) -> str:
    lines = []
    for label, results in rows.items():
        line = {group.title: label}
        for name, result in results.items():
            line[LABELS.get(name, name)] = _cell(result)
        line |= group.compare({name: each.seconds for name, each in results.items()})
        lines.append(line)
    return _markdown(list(lines[0]), [list(line.values()) for line in lines])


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


def conditions(programs: Mapping[str, Program], packages: Packages, runs: int) -> str:
    versions = [f"{LABELS[name]} {each.version}" for name, each in programs.items()]
    versions += [
        f"curl {run('curl', '--version').split()[1]}",
        f"tar {run('tar', '--version').splitlines()[0].split()[-1]}",
        f"OpenSSL {run('openssl', 'version').split()[1]}",
        f"lbzip2 {run('lbzip2', '--version').split()[2]}",
        f"uv {run(packages.uv, '--version').split()[1]}",
        f"Node {run('node', '--version').removeprefix('v')}",
        run(PYTHON, "--version"),
    ]
    return (
        f"- Hardware: {_hardware(packages.www)}.\n"
        f"- Versions: {', '.join(versions)}.\n"
        f"- Times are medians of {runs} runs, or of {runs * NOOP_RUNS_FACTOR} for native"
        f" starts and with nothing to do, {runs * START_RUNS_FACTOR} for other starts,"
        f" and {runs * ACP_RUNS_FACTOR} for ACP.\n"
        "- In brackets: the peak RSS of the largest single process, which can be"
        " a probed tool. DotSlash, shell and curl start processes for each tool.\n"
    )
