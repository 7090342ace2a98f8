"""hatpin.exe, started as Windows programs start it. scripts/test-windows runs this."""

import ast
import functools
import hashlib
import http.server
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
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
# The Python tool runs its first argument, and so can be made to do anything.
DEMO = (
    "import sys\ndef main():\n    exec(sys.argv[1].replace('--help', ''), globals())\n"
)


class Quiet(http.server.SimpleHTTPRequestHandler):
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


class OnWindows(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="it's Hatpin "))
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)
        handler = functools.partial(Quiet, directory=str(self.root / "www"))
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.bin = self.root / "hatpin" / "bin"
        before = dict(os.environ)
        self.addCleanup(os.environ.update, before)
        self.addCleanup(os.environ.clear)
        # The machine's own certificates and proxies are no part of a test.
        for name in before:
            if re.search("CERT|_CA_|CAINFO|PROXY", name):
                del os.environ[name]
        # CreateProcess searches the PATH of the process that calls it.
        os.environ.update(
            PATH=";".join(
                map(str, [str(self.bin).upper(), PYTHON, NODE.parent, SYSTEM])
            ),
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
            cwd=self.root,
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
            cwd=self.root,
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

    def test_the_real_codex_and_claude_code(self) -> None:
        for package, version in [
            ("@openai/codex", "0.154.0-win32-x64"),
            ("@openai/codex", "0.155.0-win32-x64"),
            ("@anthropic-ai/claude-code-win32-x64", "2.1.280"),
        ]:
            packed = PACKAGES / f"{package[1:].replace('/', '-')}-{version}.tgz"
            self.write(
                f"www/{package}/-/{package.split('/')[1]}-{version}.tgz",
                packed.read_bytes(),
            )
        self.assertNotIn("not probed", self.hatpin("install codex claude"))
        self.assertIn("2.1.280", self.call("CLAUDE", "--version"))
        override = json.loads(self.hatpin("digest codex@0.155.0 --json --quiet"))
        os.environ.update(override["tools"][0]["variables"])
        self.hatpin("install codex")
        self.assertIn("0.155.0", self.call("codex", "--version"))
        self.hatpin("verify codex claude")
        os.environ.update(HR_CODEX_VERSION="", HR_CODEX_SHA256="")
        self.hatpin("rollback codex")
        self.assertIn("0.154.0", self.call("codex.exe", "--version"))
        self.assertIn("0.154.0", self.hatpin("run Codex --version"))
        self.assertIn("kept 0 B", self.hatpin("cache prune --max-size 0"))
        self.hatpin("uninstall codex claude")
        self.assertEqual(os.listdir(self.bin), [])

    def test_a_python_tool_gets_its_arguments_streams_and_variables(self) -> None:
        self.pin_python_tool("env = { FIRST = '1', SECOND = '2' }")
        self.hatpin("install")
        os.environ["second"] = "mine"
        code = "import os; print(ascii([sys.argv[2:], input(), os.environ['FIRST'], os.environ['SECOND']])); sys.exit(70000)"
        for start in [["demo"], [HATPIN, "--quiet", "run", "demo"]]:
            seen = self.call(*start, code, *AWKWARD, status=70000, typed="typed\n")
            self.assertEqual(ast.literal_eval(seen), [AWKWARD, "typed", "1", "mine"])
        again = (
            "import subprocess; subprocess.run([sys.executable, '-u', '-m', 'late'])"
        )
        self.assertIn("loaded late", self.call("demo", again))
        self.hatpin("verify --probe")
        os.environ["PATH"] = str(self.bin)
        self.assertIn("not on PATH", self.call("demo", "", status=127))

    def test_a_node_tool_runs_on_the_pinned_node(self) -> None:
        script = b"#!/usr/bin/env -S node --expose-gc\nconsole.log(JSON.stringify([typeof gc, process.argv.slice(2)]))"
        files = {
            "package/package.json": b'{"name": "demo", "bin": "cli.js"}',
            "package/cli.js": script,
        }
        digest = self.write("www/demo/-/demo-1.0.0.tgz", tar(files))
        entries = f"[[npm]]\npath = 'node_modules/demo'\nname = 'demo'\nversion = '1.0.0'\nsha256 = '{digest}'"
        node = self.write("www/node", NODE.read_bytes())
        pinned = f"""runtime = 'pinned'\n[tools.node]\nversion = '22.0.0'\noptional = true
            artifacts = [{{ target = 'any', url = '{self.url}/node', sha256 = '{node}' }}]"""
        for more, path in [("", os.environ["PATH"]), (pinned, f"{self.bin};{SYSTEM}")]:
            self.pin_locked("node = '>=18'\npackage = 'demo'", entries, more)
            os.environ["PATH"] = path
            self.hatpin("install")
            self.assertEqual(
                json.loads(self.call("demo", *AWKWARD)), ["function", AWKWARD]
            )

    def test_a_running_tool_outlasts_upgrades_and_its_uninstall(self) -> None:
        def upgrade(version: str) -> str:
            self.pin_archive(
                version,
                {"demo.exe": NODE.read_bytes(), "version": version.encode()},
                "probes = []",
            )
            return self.hatpin("install")

        upgrade("1")
        late = "console.log('started'); process.stdin.on('data', () => console.log(fs.readFileSync(process.execPath + '/../version', 'utf8')))"
        tool = self.start("demo", "-e", late)
        assert tool.stdout
        self.assertEqual(tool.stdout.readline(), "started\n")
        upgrade("2")
        self.assertIn("uses it", upgrade("3"))
        self.hatpin("uninstall demo")
        self.assertEqual(tool.communicate("\n")[0], "1\n")
        self.assertIn("no longer in use", self.hatpin("uninstall demo"))
        self.assertEqual(os.listdir(self.bin), [])

    def test_a_kill_leaves_the_old_version_or_the_new(self) -> None:
        def pin(version: int) -> None:
            self.pin_archive(
                str(version),
                {"demo.cmd": f"@echo {version}".encode()},
                "probes = []\nbin = { demo = 'demo.cmd' }",
            )

        pin(0)
        begun = time.monotonic()
        self.hatpin("install")
        whole = time.monotonic() - begun
        for version in range(1, 13):
            pin(version)
            install = self.start(HATPIN, "install")
            time.sleep(whole * version / 12)
            install.kill()
            install.wait()
            self.assertIn(int(self.call("demo")), [version - 1, version])
            self.hatpin("install")
        self.hatpin("verify")

    def test_a_probes_children_end_with_it(self) -> None:
        held = self.root / "held"
        child = f"import time; file = open({str(held)!r}, 'w'); print(flush=True); time.sleep(600)"
        parent = f"import subprocess, time; subprocess.Popen([sys.executable, '-c', {child!r}]); time.sleep(600)"
        self.pin_python_tool(
            f"probes = [{{ args = [{json.dumps(parent)}], timeout = 20 }}]"
        )
        self.assertIn("did not finish", self.call(HATPIN, "install", status=6))
        # Windows refuses this while any process has the file open.
        held.unlink()

    def test_ctrl_c_is_the_commands_to_act_on(self) -> None:
        self.pin_python_tool()
        self.hatpin("install")
        code = """import os, signal, time
signal.signal(signal.SIGINT, lambda *_: (time.sleep(3), os._exit(7)))
os.kill(0, signal.CTRL_C_EVENT)
time.sleep(60)"""
        for start in [["demo"], [HATPIN, "run", "demo"]]:
            done = subprocess.run(
                [*start, code],
                cwd=self.root,
                creationflags=CREATE_NO_WINDOW,
                capture_output=True,
                check=False,
            )
            self.assertEqual(done.returncode, 7, done.stderr)

    def test_names_that_windows_would_take_for_others_are_refused(self) -> None:
        for name in ["CON", "a:b", "x.", "..\\up"]:
            self.pin_archive("1", {"demo.exe": b"", name: b""})
            self.assertIn("cannot be used here", self.hatpin("install", status=4))
        self.pin_archive("1", {"demo.exe": b"", "Readme": b"", "README": b""})
        self.assertIn('both "Readme" and "README"', self.hatpin("install", status=7))

    def test_the_pins_are_kept_and_path_is_only_advised(self) -> None:
        self.hatpin("add codex gemini")
        self.hatpin("remove gemini")
        self.assertIn("pkg:npm", self.hatpin("sbom"))
        self.write("www/node-windows-x64.exe", NODE.read_bytes())
        version = self.call(str(NODE), "--version").strip()
        self.hatpin(f"add demo@{version} --url {self.url}/node-windows-x64.exe")
        self.hatpin(f"update demo@{version}")
        self.assertIn("$env:PATH = '", self.hatpin("env demo"))
        os.environ["PATH"] = SYSTEM
        self.assertIn("SetEnvironmentVariable", self.hatpin("install demo"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
