"""Gets the programs under test, each through its ordinary package client."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from system import REPOSITORY, BenchError, fresh, run, say

DEBIAN_PACKAGES = {
    "curl": "curl",
    "ip": "iproute2",
    "lbzip2": "lbzip2",
    "mount": "mount",
    "nginx": "nginx",
    "openssl": "openssl",
    "time": "time",
    "unshare": "util-linux",
}


@dataclass(frozen=True)
class Program:
    path: Path
    version: str


def require_debian_packages() -> None:
    missing = [pkg for name, pkg in DEBIAN_PACKAGES.items() if not shutil.which(name)]
    if missing:
        raise BenchError(f"packages are missing: apt-get install {' '.join(missing)}")


def build_hatpin() -> Path:
    say("building hatpin")
    run("cargo", "build", "--profile", "dist", cwd=REPOSITORY)
    metadata = run(
        "cargo", "metadata", "--no-deps", "--format-version=1", cwd=REPOSITORY
    )
    return Path(json.loads(metadata)["target_directory"], "dist", "hatpin")


def _get_mise(version: str, into: Path) -> None:
    package = f"@jdxcode/mise-linux-x64@{version}"
    tarball = into / run("npm", "pack", "--silent", package, cwd=into)
    run("tar", "-xzf", tarball, "--strip-components=1", "--no-same-owner", cwd=into)
    tarball.unlink()


def _get_dotslash(version: str, into: Path) -> None:
    package = f"dotslash=={version}"
    run(sys.executable, "-m", "pip", "install", "--target", into, package)


def _get_aqua(version: str, into: Path) -> None:
    # micromamba refuses a directory that it did not make.
    into.rmdir()
    channel = ("--override-channels", "--channel", "conda-forge")
    run("micromamba", "create", "--yes", "--prefix", into, *channel, f"aqua={version}")


PEERS: dict[str, tuple[str, Callable[[str, Path], None]]] = {
    "mise": ("2026.9.15", _get_mise),
    "dotslash": ("0.5.8", _get_dotslash),
    "aqua": ("2.56.2", _get_aqua),
}


def peer(name: str, work: Path) -> Program:
    """Return the peer, installed under `work` on first use."""
    version, get = PEERS[name]
    home = work / "peers" / f"{name}-{version}"
    complete = home / ".complete"
    if not complete.exists():
        say(f"getting {name} {version}")
        get(version, fresh(home))
        complete.touch()
    return Program(home / "bin" / name, version)
