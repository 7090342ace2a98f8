"""What the tests of hatpin.exe share. scripts/test-windows runs them."""

import functools
import hashlib
import http.server
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import unittest
import zipfile
from pathlib import Path

HATPIN = os.path.abspath(os.environ["HATPIN_EXE"])
PACKAGES = Path(os.environ["HATPIN_TEST_PACKAGES"]).absolute()
PYTHON = Path(sys.executable).parent
NODE = Path(shutil.which("node") or "node is not on PATH")
SYSTEM = os.path.join(os.environ["SystemRoot"], "system32")
# Gives a command a console of its own, so that its Ctrl-C spares the tests.
CREATE_NO_WINDOW = 0x08000000
AWKWARD = ["", "a b", 'say "hi"', "back\\", "%PATH% ^&|<>", "é漢"]
# Its file has a path of 131 characters, like the longest that CheetahClaws installs.
DEEP_MODULE = f"deep.{'d' * 40}.{'m' * 82}"
# The Python tool runs its first argument, and so can be made to do anything.
DEMO = (
    "import sys\ndef main():\n    exec(sys.argv[1].replace('--help', ''), globals())\n"
)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def tar(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


class WindowsTest(unittest.TestCase):
    """A project in `root`, which is also the home directory, and a server for `www`."""

    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="it's Hatpin "))
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        handler = functools.partial(QuietHandler, directory=str(self.root / "www"))
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.bin = self.root / "hatpin" / "bin"
        self.cache = self.root / "hatpin" / "cache"
        self.cwd = self.root
        before = dict(os.environ)
        self.addCleanup(os.environ.update, before)
        self.addCleanup(os.environ.clear)
        # The machine's own certificates, proxies and shell are no part of a test.
        for name in before:
            if re.search("CERT|_CA_|CAINFO|PROXY|MSYSTEM", name):
                del os.environ[name]
        # CreateProcess searches the PATH of the process that calls it.
        os.environ.update(
            PATH=";".join(
                map(str, [str(self.bin).upper(), PYTHON, NODE.parent, SYSTEM])
            ),
            APPDATA=str(self.root / "roaming"),
            LOCALAPPDATA=str(self.root),
            USERPROFILE=str(self.root),
            npm_config_registry=self.url,
            UV_DEFAULT_INDEX=f"{self.url}/simple",
        )

    def write(self, path: str, content: bytes) -> str:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def call(self, *line: str, status: int = 0, typed: str = "") -> str:
        done = subprocess.run(
            line,
            cwd=self.cwd,
            input=typed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def hatpin(self, line: str, *more: str, status: int = 0) -> str:
        return self.call(
            HATPIN, "--probe-timeout=120", *line.split(), *more, status=status
        )

    def start(self, *line: str) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        child = subprocess.Popen(
            line,
            cwd=self.cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.addCleanup(child.__exit__, None, None, None)
        self.addCleanup(child.kill)
        return child

    def pin_archive(
        self, version: str, files: dict[str, bytes], keys: str = ""
    ) -> None:
        digest = self.write(f"www/demo-{version}", tar(files))
        artifact = f"target = 'windows-x86_64'\nurl = '{self.url}/demo-{{version}}'\nsha256 = '{digest}'"
        self.write(
            "pins.toml",
            f"[tools.demo]\nversion = '{version}'\n{keys}\n[[tools.demo.artifacts]]\n{artifact}".encode(),
        )

    def pin_script(self, version: str) -> None:
        """Pin a batch file that prints its version."""
        self.pin_archive(
            version,
            {"demo.cmd": f"@echo {version}".encode()},
            "probes = []\nbin = { demo = 'demo.cmd' }",
        )

    def pin_node(self, version: str) -> None:
        """Pin a real program, with a file beside it that holds the version."""
        files = {"demo.exe": NODE.read_bytes(), "version": version.encode()}
        self.pin_archive(version, files, "probes = []")

    def start_node(self, *line: str) -> "subprocess.Popen[str]":
        """Start what `pin_node` pinned. It reads its version once it gets input."""
        code = """console.log('started');
            const version = process.execPath + '/../version';
            process.stdin.on('data', () => console.log(fs.readFileSync(version, 'utf8')))"""
        tool = self.start(*line, "-e", code)
        assert tool.stdout
        self.assertEqual(tool.stdout.readline(), "started\n")
        return tool

    def pin_locked(self, keys: str, entries: str, more: str) -> None:
        self.write(
            "pins.toml",
            f"format = 2\n[tools.demo]\nversion = '1.0.0'\n{keys}\n{more}".encode(),
        )
        head = f"format = 1\ntargets = ['windows-x86_64']\n[made_from]\nversion = '1.0.0'\n{keys}"
        self.write("locks/demo.toml", f"{head}\n{entries}".encode())

    def pin_python_tool(self, more: str = "") -> None:
        name, packed = "demo-1.0.0-py3-none-any.whl", io.BytesIO()
        with zipfile.ZipFile(packed, "w") as wheel:
            wheel.writestr("demo.py", DEMO)
            wheel.writestr("late.py", "print('loaded late')")
            wheel.writestr(f"{DEEP_MODULE.replace('.', '/')}.py", "print('deep')")
            wheel.writestr("demo-1.0.0.dist-info/RECORD", "")
            wheel.writestr(
                "demo-1.0.0.dist-info/entry_points.txt",
                "[console_scripts]\ndemo = demo:main",
            )
        digest = self.write(f"www/{name}", packed.getvalue())
        self.write("www/simple/demo/index.html", f"<a href='/{name}'>".encode())
        entries = f"[[pypi]]\nname = 'demo'\nversion = '1.0.0'\nwheels = {{ '{name}' = '{digest}' }}"
        self.pin_locked(
            "python = '>=3.9'\nrequirements = ['demo=={version}']", entries, more
        )
