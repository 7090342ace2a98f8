"""Installing and starting native tools. A scenario gives rows of results."""

from collections.abc import Callable
from dataclasses import replace

import hatpin_jobs
import peer_jobs
import synthetic
from archives import FOUR, Spec, Tool, real
from arena import INSTALLERS, Arena
from measure import Job, Rows, execute, race, sprint

Scenario = Callable[[Arena], Rows]

NOOP_RUNS_FACTOR = 40
DIRECT = "Started directly"
UNPACKED = "After `fetch --unpack`"


def four_tools(arena: Arena) -> list[Tool]:
    return [real(spec, arena.www) for spec in FOUR]


def _row(arena: Arena, label: str, jobs: dict[str, Job]) -> Rows:
    return {label: race(label, jobs, arena.runs)} if jobs else {}


def cold(label: str, specs: tuple[Spec, ...], base: str) -> Scenario:
    def scenario(arena: Arena) -> Rows:
        tools = [real(spec, arena.www) for spec in specs]
        return _row(arena, label, arena.installs([*INSTALLERS, "curl"], tools, base))

    return scenario


def noop(arena: Arena) -> Rows:
    label = "Four tools, nothing to do"
    names = [name for name in ("hatpin", "mise") if name in arena.contenders]
    jobs = {name: arena.installed(name, four_tools(arena)) for name in names}
    with arena.without_requests():
        runs = arena.runs * NOOP_RUNS_FACTOR
        return {label: sprint(label, jobs, runs)} if jobs else {}


def native_start(arena: Arena) -> Rows:
    ours, mise = (
        arena.installed(name, four_tools(arena)) for name in ("hatpin", "mise")
    )
    ours = hatpin_jobs.with_cache(ours, "run", "goose", "--version")
    for job in (ours, ours.with_arguments("trust"), ours.with_arguments("shims")):
        execute(job)

    def goose_in(directory: str, job: Job) -> Job:
        return replace(job, command=[str(job.out / directory / "goose"), "--version"])

    direct = goose_in("bin", ours)
    rows = {
        "`hatpin run` and `mise exec`": {
            DIRECT: direct,
            "hatpin": ours,
            "mise": mise.with_arguments("exec", "--", "goose", "--version"),
        },
        "Shims": {
            DIRECT: direct,
            "hatpin": goose_in("home/.local/share/hatpin/shims", ours),
            "mise": goose_in("data/shims", mise),
        },
    }
    with arena.without_requests():
        runs = arena.runs * NOOP_RUNS_FACTOR
        return {label: sprint(label, jobs, runs) for label, jobs in rows.items()}


def warm(arena: Arena) -> Rows:
    tools, jobs = four_tools(arena), {}
    for name, flags in ((UNPACKED, ["--unpack"]), ("After `fetch`", [])):
        installed = arena.within(f"fetch{len(flags)}").installed("hatpin", tools)
        execute(hatpin_jobs.with_cache(installed, "fetch", *flags))
        jobs[name] = replace(installed, resets="out/bin", guard=arena.without_requests)
    original = arena.within("original").installed("hatpin", tools)
    jobs["`cp` and `sync`"] = peer_jobs.copy(tools, original, arena.directory("copy"))
    # Raced with the cold installs, since the machine drifts from table to table.
    cold_jobs = arena.installs(["hatpin", "dotslash"], tools)
    return _row(arena, "Four tools", jobs | cold_jobs)


def verify(arena: Arena) -> Rows:
    tools, jobs = four_tools(arena), {}
    if "hatpin" in arena.contenders:
        jobs["hatpin"] = hatpin_jobs.verify(arena.installed("hatpin", tools))
    if "openssl" in arena.contenders:
        jobs["openssl"] = peer_jobs.openssl(tools, arena.installed("shell", tools))
    with arena.without_requests():
        return _row(arena, "Four tools, verify", jobs)


def bzip2(arena: Arena) -> Rows:
    if {"hatpin", "lbzip2"}.isdisjoint(arena.contenders):
        return {}
    tool = synthetic.bzip2_goose(arena.www)
    jobs = arena.installs(["hatpin"], [tool])
    if "lbzip2" in arena.contenders:
        jobs["lbzip2"] = peer_jobs.lbzip2(tool, arena.directory("lbzip2"))
    return _row(arena, "Goose as tar.bz2", jobs)


def scale(label: str, tools: Callable[[Arena, int], list[Tool]]) -> Scenario:
    def scenario(arena: Arena) -> Rows:
        jobs = {
            f"{factor}x": arena.within(f"{factor}x").install(
                "hatpin", tools(arena, factor)
            )
            for factor in (1, 10)
        }
        return _row(arena, label, jobs)

    return scenario


def big_executable(arena: Arena, factor: int) -> list[Tool]:
    return [synthetic.repeated_goose(factor, arena.www)]


def many_files(arena: Arena, factor: int) -> list[Tool]:
    count = 10_000 * factor
    return [synthetic.script(f"files-{count}", arena.www, count)]


def many_tools(arena: Arena, factor: int) -> list[Tool]:
    return [synthetic.script(f"tool-{n}", arena.www) for n in range(20 * factor)]
