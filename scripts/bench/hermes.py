#!/usr/bin/env python3
"""Time hatpin's install of Hermes against bare `uv pip install` of the same wheels.

Both read one index on loopback. hatpin's probes are turned off.
"""

import argparse
import hashlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import server
from system import REPOSITORY, BenchError, fresh, run

PYTHON = "/usr/bin/python3"
INDEX = f"{server.FULL_SPEED}/simple"
# Whether the caches are warm, and hatpin's command.
CASES = {
    "`install`, empty caches": (False, "install"),
    "`install`, warm caches": (True, "install"),
    "`env` in a second project": (True, "env"),
}


def write_index(wheels: Path, www: Path) -> None:
    for wheel in sorted(wheels.iterdir()):
        project = re.sub(r"[_.]+", "-", wheel.name.split("-")[0].lower())
        page = www / "simple" / project / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(wheel, page.parent)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        with page.open("a") as links:
            links.write(f'<a href="{wheel.name}#sha256={digest}">{wheel.name}</a>\n')


def write_manifest(hatpin: Path, project: Path) -> None:
    manifest = project / "pins.toml"
    run(hatpin, "add", "hermes", "--manifest", manifest)
    manifest.write_text(manifest.read_text().split("probes = ")[0] + "probes = []\n")


def seconds(command: list[str | Path], work: Path) -> float:
    """Time one command, with no earlier writes left for it to flush."""
    path = f"{work / 'uv' / 'bin'}:/usr/bin:/bin"
    env = {"PATH": path, "HOME": str(work), "UV_DEFAULT_INDEX": INDEX}
    os.sync()
    start = time.perf_counter()
    subprocess.run(command, cwd=work, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def one_round(hatpin: Path, work: Path, warm: bool, verb: str) -> tuple[float, float]:
    out = fresh(work / "out")
    cache = work / "cache" if warm else fresh(work / "cache")
    run(PYTHON, "-m", "venv", "--without-pip", out / "venv")
    uv: list[str | Path] = ["uv", "pip", "install", "-q", "--cache-dir", cache / "uv"]
    uv += ["--python", out / "venv", "--only-binary", ":all:"]
    uv += ["--require-hashes", "--requirement", "hermes.txt"]
    shutil.copytree(work / "project", out / "project")
    ours: list[str | Path] = [hatpin, verb, "-q", "--cache-dir", cache / "hatpin"]
    ours += ["--manifest", out / "project" / "pins.toml", "--bin-dir", out / "bin"]
    return seconds(uv, work), seconds(ours, work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    target = REPOSITORY / "target"
    parser.add_argument("--hatpin", type=Path, default=target / "dist" / "hatpin")
    parser.add_argument("--work", type=Path, default=target / "bench-hermes")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    hatpin, work = arguments.hatpin.resolve(), arguments.work.resolve()

    if server.OUTER_NAMESPACE not in os.environ:
        work.mkdir(parents=True, exist_ok=True)
        run("bash", REPOSITORY / "scripts" / "test-packages" / "python.sh", cwd=work)
    server.isolate()
    write_index(work / "wheels" / "hermes", fresh(work / "www"))
    write_manifest(hatpin, fresh(work / "project"))

    print(f"| Median of {arguments.runs} | uv | hatpin | Ratio |\n|---|---|---|---|")
    with server.serving(work / "www", work / "nginx"):
        for case, how in CASES.items():
            # The first fills the caches.
            _, *rounds = (
                one_round(hatpin, work, *how) for _ in range(arguments.runs + 1)
            )
            uv, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"| {case} | {uv:.3f} s | {ours:.3f} s | {ours / uv:.2f} |")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"error: {error}")
