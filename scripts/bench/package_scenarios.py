"""Installing and starting Python and Node tools, against uv and npm."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from arena import Arena
from measure import Job, Rows, execute, race, sprint
from system import run

# The name of the contender, where that differs from row to row.
REFERENCE = "Without hatpin"
START_RUNS_FACTOR = 6
ACP_RUNS_FACTOR = 3
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": 1, "clientCapabilities": {}},
}


def _hatpin(arena: Arena, *words: str) -> Job:
    program = arena.programs["hatpin"].path
    return arena.packages.hatpin(program, arena.directory("hatpin"), *words)


def starts(arena: Arena) -> Rows:
    env = replace(_hatpin(arena, "env"), resets=None)
    arena.packages.pin_prettier(env.directory)
    execute(env)
    hermes = arena.packages.uv_tool(arena.directory("uv"))
    prettier = arena.packages.npm_global(arena.directory("npm"))
    # It has to stat every file for its size, and finds none to print.
    find = ["find", str(env.out / "cache" / "tools"), "-size", "+1000G"]

    pairs = {
        "`hermes --version`, against `uv tool install`": (
            env.with_arguments("run", "hermes", "--version"),
            hermes.with_arguments("--version"),
        ),
        "`prettier --version`, against `npm install -g`": (
            env.with_arguments("run", "prettier", "--version"),
            prettier.with_arguments("--version"),
        ),
        "`env` with both, against `find`": (env, replace(env, command=find)),
    }
    rows = {}
    for label, (ours, reference) in pairs.items():
        jobs = {"hatpin": ours, REFERENCE: reference}
        with arena.without_requests():
            rows[label] = sprint(label, jobs, arena.runs * START_RUNS_FACTOR)
    return rows


@contextmanager
def _read_only(directory: Path) -> Iterator[None]:
    run("mount", "--bind", "--read-only", directory, directory)
    try:
        yield
    finally:
        run("umount", "--lazy", directory)


def acp(arena: Arena) -> Rows:
    """Time Hermes's first answer as in a fresh container, with an empty home."""
    install = _hatpin(arena, "install", "--compile-bytecode", "--bin-dir", "out/bin")
    execute(install)
    ours = replace(install, command=[str(install.out / "bin" / "hermes")])
    uv = arena.packages.uv_venv(arena.directory("uv"), "--compile-bytecode")

    label = "ACP `initialize`, against `uv pip install --compile-bytecode`"
    request = json.dumps(INITIALIZE)
    jobs = {
        name: replace(job.with_arguments("acp"), request=request, resets="out/home")
        for name, job in {"hatpin": ours, REFERENCE: uv}.items()
    }
    with _read_only(ours.out / "bin"), _read_only(uv.out / "venv"):
        return {label: sprint(label, jobs, arena.runs * ACP_RUNS_FACTOR)}


def installs(arena: Arena) -> Rows:
    cold = {
        "hatpin": _hatpin(arena, "install", "--bin-dir", "out/bin"),
        REFERENCE: arena.packages.uv_pip_install(arena.directory("uv")),
    }
    rows = {"Empty caches": race("Hermes, empty caches", cold, arena.runs)}

    warm = {name: replace(job, resets="out/bin") for name, job in cold.items()}
    for job in warm.values():
        execute(job)
    rows["Warm caches"] = race("Hermes, warm caches", warm, arena.runs)
    return rows
