"""What the scripts that make `format-N/stored.tar.gz` have in common.

Each archive holds a native, a Python and a Node tool, each at three versions:

    pins/VERSION/   the manifest and the locks
    bin/, cache/    after installing 1.0.0 over someone else's `native`, and then 2.0.0
    upstream/       the downloads, at their paths on the server
    keys.json       what `cache key ARGUMENTS` printed for 2.0.0
"""

import base64
import functools
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOOLS = ["native", "py-tool", "node-tool"]
KEY_TARGETS = [
    "linux-x86_64-gnu",
    "linux-aarch64-musl",
    "macos-aarch64",
    "windows-x86_64",
    "all",
]


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def tarball(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = (
                len(text),
                0o755 if text.startswith("#!") else 0o644,
            )
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def publish_wheel(
    root: Path, name: str, version: str, headers: str, files: dict[str, str]
) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    files = files | {
        "INFO/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}",
        "INFO/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files["INFO/RECORD"] = "".join(f"{path},,\n" for path in [*files, "INFO/RECORD"])
    wheel = root / "simple" / name / f"{stem}-py3-none-any.whl"
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(
                path.replace("INFO", f"{stem}.dist-info"),
                text.replace("INFO", f"{stem}.dist-info"),
            )
    with (wheel.parent / "index.html").open("a") as page:
        page.write(
            f'<a href="{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}</a>\n'
        )


def publish_package(
    root: Path, url: str, name: str, version: str, more: dict[str, object], script: str
) -> None:
    description = {"name": name, "version": version, **more}
    packed = tarball(
        {"package/package.json": json.dumps(description), "package/index.js": script}
    )
    path = f"{name}/-/{name}-{version}.tgz"
    write(root / path, packed)
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()
    release = description | {"dist": {"tarball": url + path, "integrity": integrity}}
    page = {
        "name": name,
        "dist-tags": {"latest": version},
        "versions": {version: release},
    }
    write(root / name / "index.html", json.dumps(page).encode())


def publish(root: Path, url: str, version: str) -> None:
    """Publishes this version of each of the three tools."""
    files = {"native": f"#!/bin/sh\necho native {version}\n", "share/notes": version}
    write(root / f"native-{version}.tar.gz", tarball(files))
    files = {
        "py_tool.py": f"import helper\ndef main():\n    print('py-tool {version}')\n",
        "INFO/entry_points.txt": "[console_scripts]\npy-tool = py_tool:main\n",
    }
    publish_wheel(
        root,
        "py-tool",
        version,
        "Requires-Python: >=3.9\nRequires-Dist: helper\n",
        files,
    )
    more: dict[str, object] = {
        "bin": "index.js",
        "engines": {"node": ">=18"},
        "dependencies": {"helper": "1"},
    }
    publish_package(
        root,
        url,
        "node-tool",
        version,
        more,
        f"require('helper')\nconsole.log('node-tool {version}')\n",
    )


@dataclass
class Machine:
    """A scratch directory, a server for its `upstream`, and the hatpin that fills it."""

    root: Path
    url: str
    executable: Path

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def upstream(self) -> Path:
        return self.root / "upstream"

    def hatpin(self, line: str) -> str:
        env = {
            "HOME": str(self.root / "home"),
            "PATH": os.environ["PATH"],
            "HATPIN_BIN_DIR": str(self.root / "bin"),
            "HATPIN_CACHE_DIR": str(self.root / "cache"),
            "HATPIN_MIRROR": f"https://example.com/={self.url}",
            "UV_DEFAULT_INDEX": self.url + "simple",
            "npm_config_registry": self.url,
        }
        command = [str(self.executable), *line.split()]
        return subprocess.check_output(
            command, cwd=self.work, env=env, text=True
        ).strip()

    def prepare(self) -> None:
        """Writes someone else's `native`, and publishes the tools' dependencies."""
        self.work.mkdir()
        write(self.root / "bin/native", b"#!/bin/sh\necho someone else\n")
        (self.root / "bin/native").chmod(0o750)
        publish_wheel(self.upstream, "helper", "1.0", "", {"helper.py": ""})
        publish_package(self.upstream, self.url, "helper", "1.0.0", {}, "")

    def add_tools(self) -> None:
        """Publishes and pins 1.0.0 of each tool."""
        publish(self.upstream, self.url, "1.0.0")
        self.hatpin(
            "add native@1.0.0 --url any=https://example.com/native-{version}.tar.gz"
        )
        self.hatpin("add pypi:py-tool npm:node-tool")

    def update_tools(self, version: str) -> None:
        """Publishes and pins a later version of each tool, and leaves the cache as it is."""
        publish(self.upstream, self.url, version)
        # uv and npm would remember the listings.
        shutil.rmtree(self.root / "home")
        self.hatpin(
            "update --no-cache " + " ".join(f"{tool}@{version}" for tool in TOOLS)
        )

    def save_pins(self, version: str) -> None:
        shutil.copytree(self.work, self.root / "pins" / version)

    def save_cache_keys(self) -> None:
        keys = {}
        for target in KEY_TARGETS:
            for tool in ["", *TOOLS]:
                arguments = f"--target {target} {tool}".strip()
                keys[arguments] = self.hatpin(f"cache key {arguments}")
        (self.root / "keys.json").write_text(json.dumps(keys, indent=1))


def make_archive(directory: str, fill: Callable[[Machine], None]) -> None:
    """Has `fill` use the hatpin named on the command line, and packs the result into `directory`."""
    with tempfile.TemporaryDirectory() as scratch:
        handler = functools.partial(
            SimpleHTTPRequestHandler, directory=f"{scratch}/upstream"
        )
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        url = f"http://127.0.0.1:{server.server_port}/"
        machine = Machine(Path(scratch), url, Path(sys.argv[1]).resolve())
        machine.prepare()
        fill(machine)

        archive = Path(__file__).resolve().parent / directory / "stored.tar.gz"
        kept = ["pins", "bin", "cache", "upstream", "keys.json"]
        options = ["-C", scratch, "--sort=name", "--numeric-owner"]
        subprocess.run(["tar", *options, "-czf", archive, *kept], check=True)
