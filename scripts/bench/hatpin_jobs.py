"""hatpin's manifest and command lines."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from archives import Spec, Tool
from measure import Job
from system import REPOSITORY, BenchError
from toml_text import table


def _shipped(spec: Spec) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the catalog's tool and artifact for this package, or nothing."""
    if not spec.npm:
        return {}, {}
    catalog = REPOSITORY / "pins.toml"
    for entry in tomllib.loads(catalog.read_text())["tools"].values():
        for artifact in entry.get("artifacts", []):
            if artifact.get("npm", "").format(version=spec.version) == spec.npm:
                return entry, artifact
    raise BenchError(f"{catalog} has no tool that comes from {spec.npm}")


def _entry(tool: Tool, base: str, probing: bool) -> str:
    spec = tool.spec
    entry, shipped = _shipped(spec)
    probes = entry["probes"] if probing else []
    source = {"npm": spec.npm} if spec.npm else {"url": f"{base}/{spec.served_as}"}
    pinned: dict[str, object] = {
        key: shipped[key] for key in ("size", "tree") if key in shipped
    }
    artifact: dict[str, object] = {
        "target": "linux-x86_64",
        **source,
        "sha256": tool.sha256,
        **pinned,
        "root": spec.root,
        "bin": {spec.name: spec.bin},
    }
    head = table(f"[tools.{spec.name}]", {"version": spec.version, "probes": probes})
    return head + table(f"[[tools.{spec.name}.artifacts]]", artifact)


def install(
    hatpin: Path, tools: Sequence[Tool], base: str, directory: Path, probing: bool
) -> Job:
    manifest = directory / "pins.toml"
    entries = (_entry(tool, base, probing) for tool in tools)
    manifest.write_text("".join(["format = 2\n", *entries]))
    out = directory / "out"
    command = [str(hatpin), "install", "--all", "--manifest", str(manifest)]
    command += ["--bin-dir", str(out / "bin"), "--cache-dir", str(out / "cache")]
    if all(tool.spec.npm for tool in tools):
        command += ["--source", "npm"]
    expect = {f"bin/{tool.spec.name}": tool.executable_size for tool in tools}
    return Job(directory, command, {"npm_config_registry": f"{base}/"}, expect)


def verify(installed: Job) -> Job:
    """Return the job that verifies what `installed` has put in place."""
    command = [installed.command[0], "verify", "--manifest", "pins.toml"]
    command += ["--bin-dir", str(installed.out / "bin")]
    return replace(installed, command=command, resets=None)


def with_cache(installed: Job, *words: str) -> Job:
    """Return the job that runs another command on the same pins and cache."""
    env = installed.env | {"HATPIN_CACHE_DIR": str(installed.out / "cache")}
    return replace(installed.with_arguments(*words), env=env)
