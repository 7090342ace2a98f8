"""Has hatpin 0.1.0, as of commit 89e7d82, write stored.tar.gz. Never remake that with a later hatpin.

usage: make.py HATPIN, with uv, npm, Node and Python 3.11 on PATH

The archive holds three tools, each at three versions:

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
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

VERSIONS = ["1.0.0", "2.0.0", "3.0.0"]
TOOLS = ["native", "py-tool", "node-tool"]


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


def fill(root: Path, url: str, executable: Path) -> None:
    work, upstream = root / "work", root / "upstream"
    env = {
        "HOME": str(root / "home"),
        "PATH": os.environ["PATH"],
        "HATPIN_BIN_DIR": str(root / "bin"),
        "HATPIN_CACHE_DIR": str(root / "cache"),
        "HATPIN_MIRROR": f"https://example.com/={url}",
        "UV_DEFAULT_INDEX": url + "simple",
        "npm_config_registry": url,
    }

    def hatpin(line: str) -> str:
        return subprocess.check_output(
            [executable, *line.split()], cwd=work, env=env, text=True
        ).strip()

    work.mkdir()
    write(root / "bin/native", b"#!/bin/sh\necho someone else\n")
    (root / "bin/native").chmod(0o750)
    publish_wheel(upstream, "helper", "1.0", "", {"helper.py": ""})
    publish_package(upstream, url, "helper", "1.0.0", {}, "")
    for version in VERSIONS:
        publish(upstream, url, version)
        if version == "1.0.0":
            hatpin(
                "add native@1.0.0 --url any=https://example.com/native-{version}.tar.gz"
            )
            hatpin("add pypi:py-tool npm:node-tool")
        else:
            hatpin(
                "update --no-cache " + " ".join(f"{tool}@{version}" for tool in TOOLS)
            )
        shutil.copytree(work, root / "pins" / version)
        # uv and npm would remember the listings.
        shutil.rmtree(root / "home")
        if version != "3.0.0":
            hatpin("install --force")
            targets = [
                "linux-x86_64-gnu",
                "linux-aarch64-musl",
                "macos-aarch64",
                "windows-x86_64",
                "all",
            ]
            lines = [
                f"--target {target} {tool}".strip()
                for target in targets
                for tool in ["", *TOOLS]
            ]
            keys = {line: hatpin(f"cache key {line}") for line in lines}
    (root / "keys.json").write_text(json.dumps(keys, indent=1))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        handler = functools.partial(
            SimpleHTTPRequestHandler, directory=f"{scratch}/upstream"
        )
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fill(
            Path(scratch),
            f"http://127.0.0.1:{server.server_port}/",
            Path(sys.argv[1]).resolve(),
        )
        archive = Path(__file__).resolve().with_name("stored.tar.gz")
        kept = ["pins", "bin", "cache", "upstream", "keys.json"]
        subprocess.run(
            [
                "tar",
                "-C",
                scratch,
                "--sort=name",
                "--numeric-owner",
                "-czf",
                archive,
                *kept,
            ],
            check=True,
        )


if __name__ == "__main__":
    main()
