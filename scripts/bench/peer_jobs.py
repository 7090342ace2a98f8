"""Each peer's configuration and command line, with all tools fetched at once."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from archives import Tool
from measure import Job
from toml_text import table


def _url(tool: Tool, base: str) -> str:
    return f"{base}/{tool.spec.served_as}"


def _in_parallel(scripts: Sequence[str]) -> list[str]:
    # A bare `wait` would hide a failure.
    lines = [f"({script}) & p{index}=$!" for index, script in enumerate(scripts)]
    lines += [f"wait $p{index} || failed=1" for index in range(len(scripts))]
    return ["sh", "-c", "\n".join([*lines, 'exit "${failed:-0}"'])]


def mise(program: Path, tools: Sequence[Tool], base: str, directory: Path) -> Job:
    entries = {
        f"http:{tool.spec.name}": {
            "version": tool.spec.version,
            "url": _url(tool, base),
            "checksum": f"sha256:{tool.sha256}",
            "strip_components": 0,
            "bin_path": str(Path(tool.spec.member).parent),
        }
        for tool in tools
    }
    (directory / "mise.toml").write_text(table("[tools]", entries))
    env = {
        "MISE_DATA_DIR": str(directory / "out" / "data"),
        "MISE_TRUSTED_CONFIG_PATHS": str(directory),
        "MISE_CEILING_PATHS": str(directory.parent),
        "MISE_JOBS": str(len(tools)),
        # Nothing else can be reached, and trying must not count against mise.
        "MISE_USE_VERSIONS_HOST": "false",
        "MISE_DISABLE_UPDATE_WARNING": "true",
    }
    expect = {
        f"data/installs/http-{tool.spec.name}/{tool.spec.version}/{tool.spec.member}": (
            tool.executable_size
        )
        for tool in tools
    }
    return Job(directory, [str(program), "install"], env, expect)


def dotslash(program: Path, tools: Sequence[Tool], base: str, directory: Path) -> Job:
    for tool in tools:
        artifact = {
            "size": tool.archive.stat().st_size,
            "hash": "sha256",
            "digest": tool.sha256,
            "format": "tar.gz",
            "path": tool.spec.member,
            "providers": [{"url": _url(tool, base)}],
        }
        file = {"name": tool.spec.name, "platforms": {"linux-x86_64": artifact}}
        text = f"#!/usr/bin/env dotslash\n{json.dumps(file)}\n"
        (directory / tool.spec.name).write_text(text)
    fetches = [shlex.join([str(program), "--", "fetch", t.spec.name]) for t in tools]
    env = {"DOTSLASH_CACHE": str(directory / "out" / "cache")}
    expect = {f"cache/*/*/{tool.spec.member}": tool.executable_size for tool in tools}
    return Job(directory, _in_parallel(fetches), env, expect)


def aqua(program: Path, tools: Sequence[Tool], base: str, directory: Path) -> Job:
    registry = {"name": "local", "type": "local", "path": "registry.yaml"}
    packages = [
        {
            "name": tool.spec.name,
            "type": "http",
            "url": _url(tool, base),
            "format": "tar.gz",
            "files": [{"name": tool.spec.name, "src": tool.spec.member}],
        }
        for tool in tools
    ]
    checksums = [
        {
            "id": _url(tool, base).replace("http://", "http/"),
            "checksum": tool.sha256.upper(),
            "algorithm": "sha256",
        }
        for tool in tools
    ]
    # JSON is YAML too.
    files = {
        "registry.yaml": {"packages": packages},
        "aqua-checksums.json": {"checksums": checksums},
        "policy.yaml": {"registries": [registry], "packages": [{"registry": "local"}]},
        "aqua.yaml": {
            "checksum": {"enabled": True, "require_checksum": True},
            "registries": [registry],
            "packages": [
                {"name": f"{tool.spec.name}@{tool.spec.version}", "registry": "local"}
                for tool in tools
            ],
        },
    }
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content, indent=2))
    env = {
        "AQUA_ROOT_DIR": str(directory / "out" / "root"),
        "AQUA_POLICY_CONFIG": str(directory / "policy.yaml"),
        "AQUA_MAX_PARALLELISM": str(len(tools)),
    }
    command = [str(program), "--config", "aqua.yaml", "cp", "-o", "out/bin"]
    expect = {f"bin/{tool.spec.name}": tool.executable_size for tool in tools}
    return Job(directory, command, env, expect)


def _download(tool: Tool, base: str) -> str:
    return f"curl -fsS -o out/{tool.spec.name}.tgz {_url(tool, base)}"


def shell(tools: Sequence[Tool], base: str, directory: Path) -> Job:
    scripts = [
        f"{_download(tool, base)} && cd out"
        f" && echo '{tool.sha256}  {tool.spec.name}.tgz' | sha256sum -c"
        f" && tar -xzf {tool.spec.name}.tgz --one-top-level --no-same-owner"
        for tool in tools
    ]
    expect = {f"{t.spec.name}/{t.spec.member}": t.executable_size for t in tools}
    return Job(directory, _in_parallel(scripts), expect=expect)


def curl(tools: Sequence[Tool], base: str, directory: Path) -> Job:
    """Return the floor: a download that is neither verified nor unpacked."""
    downloads = [_download(tool, base) for tool in tools]
    expect = {f"{tool.spec.name}.tgz": tool.archive.stat().st_size for tool in tools}
    return Job(directory, _in_parallel(downloads), expect=expect)


def copy(tools: Sequence[Tool], installed: Job, directory: Path) -> Job:
    """Return the floor of a warm install: a flushed copy that is not verified."""
    trees = installed.out / "bin" / ".hatpin"
    scripts = [
        f"cp -r {shlex.quote(str(trees / name))}/current/tree out/{name}"
        f" && sync --file-system out/{name}"
        for name in (tool.spec.name for tool in tools)
    ]
    expect = {f"{t.spec.name}/{t.spec.bin}": t.executable_size for t in tools}
    return Job(directory, _in_parallel(scripts), expect=expect)


def openssl(tools: Sequence[Tool], unpacked: Job) -> Job:
    """Return the job that hashes, in what `shell` unpacked, the files hatpin keeps."""
    roots = [unpacked.out / tool.spec.name / tool.spec.root for tool in tools]
    files = [str(path) for root in roots for path in root.rglob("*") if path.is_file()]
    return Job(unpacked.directory, ["openssl", "dgst", "-sha256", *files], resets=None)


def lbzip2(tool: Tool, directory: Path) -> Job:
    script = f"lbzip2 -dc {shlex.quote(str(tool.archive))} > out/tool.tar"
    # A header, the file in whole blocks, and two closing blocks.
    size = 512 + tool.executable_size + -tool.executable_size % 512 + 1024
    return Job(directory, ["sh", "-c", script], expect={"tool.tar": size})
