"""Hermes and Prettier: their packages, and the ways to install them."""

import hashlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from measure import Job, execute
from server import FULL_SPEED
from system import REPOSITORY, fresh, run, say
from toml_text import table

# The wheels are downloaded for this Python.
PYTHON = "/usr/bin/python3"
PRETTIER_VERSION = "3.10.3"
PRETTIER_TARBALL = f"prettier/-/prettier-{PRETTIER_VERSION}.tgz"


@dataclass(frozen=True)
class Packages:
    """The downloads, which `www` serves as a Python index and an npm registry."""

    directory: Path
    www: Path

    @property
    def uv(self) -> Path:
        return self.directory / "uv" / "bin" / "uv"

    @property
    def requirements(self) -> Path:
        """The versions and digests of the catalog's lock for Hermes."""
        return self.directory / "hermes.txt"

    def download(self) -> None:
        complete = self.directory / ".complete"
        if complete.exists():
            return
        say("getting uv, Hermes and Prettier")
        self.directory.mkdir(parents=True, exist_ok=True)
        script = REPOSITORY / "scripts" / "test-packages" / "python.sh"
        run("bash", script, cwd=self.directory)
        _write_index(self.directory / "wheels" / "hermes", fresh(self.www / "simple"))

        tarballs = fresh((self.www / PRETTIER_TARBALL).parent)
        run("npm", "pack", "--silent", f"prettier@{PRETTIER_VERSION}", cwd=tarballs)
        complete.touch()

    def hatpin(self, hatpin: Path, directory: Path, *words: str) -> Job:
        """Return a command in a project that pins Hermes, without its probes."""
        manifest = directory / "pins.toml"
        manifest.write_text("format = 2\n")
        execute(Job(directory, [str(hatpin), "add", "hermes"]))
        without_probes = manifest.read_text().split("probes = ")[0]
        manifest.write_text(f"{without_probes}probes = []\n")

        env = _environment() | {"HATPIN_CACHE_DIR": str(directory / "out" / "cache")}
        return Job(directory, [str(hatpin), *words], env)

    def pin_prettier(self, directory: Path) -> None:
        """Add Prettier by hand, since `hatpin add` would need a registry's metadata."""
        pin = {"version": PRETTIER_VERSION, "node": ">=14", "package": "prettier"}
        package = {
            "path": "node_modules/prettier",
            "name": "prettier",
            "version": PRETTIER_VERSION,
            "sha256": _sha256(self.www / PRETTIER_TARBALL),
        }
        with (directory / "pins.toml").open("a") as manifest:
            manifest.write(table("[tools.prettier]", pin))
        (directory / "locks" / "prettier.toml").write_text(
            table("", {"format": 1, "targets": ["linux-x86_64-gnu"]})
            + table("[made_from]", pin)
            + table("[[npm]]", package)
        )

    def uv_pip_install(self, directory: Path, *options: str) -> Job:
        """Return the job that installs Hermes's commands in `out/bin/bin`."""
        command = [str(self.uv), "pip", "install", "--python", PYTHON, *options]
        command += ["--prefix", str(directory / "out" / "bin")]
        command += ["--require-hashes", "--requirement", str(self.requirements)]
        return Job(directory, command, _environment())

    def uv_venv(self, directory: Path, *options: str) -> Job:
        """Install Hermes in a virtual environment, and return the job that starts it."""
        venv = directory / "out" / "venv"
        run(PYTHON, "-m", "venv", "--without-pip", venv)
        command = [str(self.uv), "pip", "install", "--python", str(venv), *options]
        command += ["--require-hashes", "--requirement", str(self.requirements)]
        execute(Job(directory, command, _environment()))
        return _hermes(directory, venv / "bin" / "hermes")

    def uv_tool(self, directory: Path) -> Job:
        """Install Hermes with `uv tool install`, and return the job that starts it."""
        command = [str(self.uv), "tool", "install", "--python", PYTHON, "hermes-agent"]
        command += ["--with-requirements", str(self.requirements)]
        execute(Job(directory, command, _environment()))
        return _hermes(directory, directory / "out/home/.local/bin/hermes")

    def npm_global(self, directory: Path) -> Job:
        """Install Prettier with `npm install -g`, and return the job that starts it."""
        prefix = directory / "out" / "prefix"
        command = ["npm", "install", "--global", "--offline", "--prefix", str(prefix)]
        execute(Job(directory, [*command, str(self.www / PRETTIER_TARBALL)]))
        prettier = prefix / "bin" / "prettier"
        return Job(directory, [str(prettier)], _environment(), resets=None)


def _hermes(directory: Path, program: Path) -> Job:
    # The catalog's pin sets this too.
    env = _environment() | {"HERMES_DISABLE_LAZY_INSTALLS": "1"}
    return Job(directory, [str(program)], env, resets=None)


def _environment() -> dict[str, str]:
    """Give everyone the same Python and Node, with no version manager in between."""
    node = Path(run("node", "--print", "process.execPath"))
    return {
        "PATH": os.pathsep.join(dict.fromkeys(["/usr/bin", str(node.parent)])),
        "UV_DEFAULT_INDEX": f"{FULL_SPEED}/simple",
        "npm_config_registry": f"{FULL_SPEED}/",
    }


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _write_index(wheels: Path, index: Path) -> None:
    for wheel in sorted(wheels.iterdir()):
        project = re.sub(r"[_.]+", "-", wheel.name.split("-")[0].lower())
        page = index / project / "index.html"
        page.parent.mkdir(exist_ok=True)
        shutil.copy(wheel, page.parent)
        with page.open("a") as links:
            address = f"{wheel.name}#sha256={_sha256(wheel)}"
            links.write(f'<a href="{address}">{wheel.name}</a>\n')
