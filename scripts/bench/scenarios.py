"""What is measured. Each scenario gives rows of results by contender."""

from collections.abc import Callable
from dataclasses import replace

import hatpin_jobs
import peer_jobs
import synthetic
from archives import FOUR, GOOSE, Spec, Tool, real
from arena import INSTALLERS, Arena
from measure import Job, Result, execute, race, sprint
from server import FULL_SPEED, LIMITED

Rows = dict[str, dict[str, Result]]
Scenario = Callable[[Arena], Rows]

NOOP_RUNS_FACTOR = 20
DIRECT = "Started directly"
UNPACKED = "After `fetch --unpack`"


def _four(arena: Arena) -> list[Tool]:
    return [real(spec, arena.www) for spec in FOUR]


def _row(arena: Arena, label: str, jobs: dict[str, Job]) -> Rows:
    return {label: race(label, jobs, arena.runs)} if jobs else {}


def _cold(label: str, specs: tuple[Spec, ...], base: str) -> Scenario:
    def scenario(arena: Arena) -> Rows:
        tools = [real(spec, arena.www) for spec in specs]
        return _row(arena, label, arena.installs([*INSTALLERS, "curl"], tools, base))

    return scenario


def _noop(arena: Arena) -> Rows:
    label = "Four tools, nothing to do"
    names = [name for name in ("hatpin", "mise") if name in arena.contenders]
    jobs = {name: arena.installed(name, _four(arena)) for name in names}
    with arena.without_requests():
        runs = arena.runs * NOOP_RUNS_FACTOR
        return {label: sprint(label, jobs, runs)} if jobs else {}


def _run(arena: Arena) -> Rows:
    label, tools = "`goose --version`", _four(arena)
    if not {"hatpin", "mise"} <= set(arena.contenders):
        return {}
    ours, mise = (arena.installed(name, tools) for name in ("hatpin", "mise"))
    goose = ("goose", "--version")
    jobs = {
        DIRECT: replace(ours, command=[str(ours.out / "bin" / "goose"), "--version"]),
        "hatpin": hatpin_jobs.with_cache(ours, "run", *goose),
        "mise": replace(mise, command=[mise.command[0], "exec", "--", *goose]),
    }
    execute(jobs["hatpin"])
    with arena.without_requests():
        return {label: sprint(label, jobs, arena.runs * NOOP_RUNS_FACTOR)}


def _warm(arena: Arena) -> Rows:
    if "hatpin" not in arena.contenders:
        return {}
    tools, jobs = _four(arena), {}
    for name, flags in ((UNPACKED, ["--unpack"]), ("After `fetch`", [])):
        installed = arena.within(f"fetch{len(flags)}").installed("hatpin", tools)
        execute(hatpin_jobs.with_cache(installed, "fetch", *flags))
        jobs[name] = replace(installed, resets="out/bin", guard=arena.without_requests)
    original = arena.within("original").installed("hatpin", tools)
    jobs["`cp` and `sync`"] = peer_jobs.copy(tools, original, arena.directory("copy"))
    # Raced with the cold installs, since the machine drifts from table to table.
    cold = arena.installs(["hatpin", "mise", "dotslash"], tools)
    return _row(arena, "Four tools", jobs | cold)


def _verify(arena: Arena) -> Rows:
    tools, jobs = _four(arena), {}
    if "hatpin" in arena.contenders:
        jobs["hatpin"] = hatpin_jobs.verify(arena.installed("hatpin", tools))
    if "openssl" in arena.contenders:
        jobs["openssl"] = peer_jobs.openssl(tools, arena.installed("shell", tools))
    with arena.without_requests():
        return _row(arena, "Four tools, verify", jobs)


def _bzip2(arena: Arena) -> Rows:
    if {"hatpin", "lbzip2"}.isdisjoint(arena.contenders):
        return {}
    tool = synthetic.bzip2_goose(arena.www)
    jobs = arena.installs(["hatpin"], [tool])
    if "lbzip2" in arena.contenders:
        jobs["lbzip2"] = peer_jobs.lbzip2(tool, arena.directory("lbzip2"))
    return _row(arena, "Goose as tar.bz2", jobs)


def _scale(label: str, tools: Callable[[Arena, int], list[Tool]]) -> Scenario:
    def scenario(arena: Arena) -> Rows:
        if "hatpin" not in arena.contenders:
            return {}
        jobs = {
            f"{factor}x": arena.within(f"{factor}x").install(
                "hatpin", tools(arena, factor)
            )
            for factor in (1, 10)
        }
        return _row(arena, label, jobs)

    return scenario


def _big_executable(arena: Arena, factor: int) -> list[Tool]:
    return [synthetic.repeated_goose(factor, arena.www)]


def _many_files(arena: Arena, factor: int) -> list[Tool]:
    count = 10_000 * factor
    return [synthetic.script(f"files-{count}", arena.www, count)]


def _many_tools(arena: Arena, factor: int) -> list[Tool]:
    return [synthetic.script(f"tool-{n}", arena.www) for n in range(20 * factor)]


# One table a group. `--only` takes the names of groups and of scenarios.
GROUPS: dict[str, dict[str, Scenario]] = {
    "cold": {
        "goose-fast": _cold("Goose, full speed", (GOOSE,), FULL_SPEED),
        "goose-slow": _cold("Goose, 50 MB/s", (GOOSE,), LIMITED),
        "four-fast": _cold("Four tools, full speed", FOUR, FULL_SPEED),
        "four-slow": _cold("Four tools, 50 MB/s each", FOUR, LIMITED),
    },
    "noop": {"noop": _noop},
    "run": {"run": _run},
    "warm": {"warm": _warm},
    "verify": {"verify": _verify},
    "bz2": {"bz2": _bzip2},
    "scale": {
        "scale-bytes": _scale("An executable of 315 MB and 3.1 GB", _big_executable),
        "scale-files": _scale("10,000 and 100,000 files", _many_files),
        "scale-tools": _scale("20 and 200 tools", _many_tools),
    },
}
