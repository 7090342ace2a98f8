"""Building a container image of the four tools, against mise."""

import shlex
from dataclasses import replace

import hatpin_jobs
from arena import OURS, Arena
from measure import Job, Rows, execute, race
from scenarios import four_tools

LAYOUT = "out/image"


def _hatpin_image(install: Job) -> Job:
    return hatpin_jobs.with_cache(install, "image", "--source", "npm", "--to", LAYOUT)


def _mise_image(install: Job) -> Job:
    build = [install.command[0], "oci", "build", "--from", "scratch", "--no-mise"]
    build += ["--output", LAYOUT]
    script = f"{shlex.join(install.command)} && {shlex.join(build)}"
    env = install.env | {"MISE_EXPERIMENTAL": "1"}
    return replace(install, command=["sh", "-c", script], env=env)


def image(arena: Arena) -> Rows:
    cold = {}
    for name, install in arena.installs([*OURS, "mise"], four_tools(arena)).items():
        job = _hatpin_image(install) if name in OURS else _mise_image(install)
        cold[name] = replace(job, expect={}, product=LAYOUT)
    rows = {"Empty caches": race("Image, empty caches", cold, arena.runs)}

    for job in cold.values():
        execute(job)
    # The product of the last run is either still there, or has to be written again.
    for label, resets in {"Nothing changed": None, "New directory": LAYOUT}.items():
        jobs = {name: replace(job, resets=resets) for name, job in cold.items()}
        with arena.without_requests():
            rows[label] = race(f"Image, {label.lower()}", jobs, arena.runs)
    return rows
