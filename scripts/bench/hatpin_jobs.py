"""hatpin's manifest and command lines."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from archives import Spec, Tool
from measure import Job
from system import REPOSITORY, BenchError
from toml_text import table


def _shipped_probes(spec: Spec) -> dict[str, object]:
    """Return the `probes` key, if any, of the catalog's entry for this package."""
    catalog = REPOSITORY / "pins.toml"
    package = str(spec.npm).rpartition("@")[0]
    for entry in tomllib.loads(catalog.read_text())["tools"].values():
        sources = (artifact.get("npm", "") for artifact in entry.get("artifacts", []))
        if any(source.startswith(f"{package}@") for source in sources):
            return {"probes": entry["probes"]} if "probes" in entry else {}
    raise BenchError(f"{catalog} has no tool that comes from {package}")


def _entry(tool: Tool, base: str, probing: bool) -> str:
    spec = tool.spec
    probes = _shipped_probes(spec) if probing else {"probes": []}
    source = {"npm": spec.npm} if spec.npm else {"url": f"{base}/{spec.served_as}"}
    artifact = {
        "target": "linux-x86_64",
        **source,
        "sha256": tool.sha256,
        "root": spec.root,
        "bin": {spec.name: spec.bin},
    }
    head = table(f"[tools.{spec.name}]", {"version": spec.version, **probes})
    return head + table(f"[[tools.{spec.name}.artifacts]]", artifact)


def install(
    hatpin: Path, tools: Sequence[Tool], base: str, directory: Path, probing: bool
) -> Job:
    manifest = directory / "pins.toml"
    manifest.write_text("".join(_entry(tool, base, probing) for tool in tools))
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
