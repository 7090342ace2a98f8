"""Pinning and installing, and the commands that an install leaves."""

import ast
import json
import os
import struct
import subprocess
import time

from support import (
    AWKWARD,
    CREATE_NO_WINDOW,
    HATPIN,
    NODE,
    PACKAGES,
    SYSTEM,
    WindowsTest,
    tar,
)


def program_of_32_bits(machine: int) -> bytes:
    """Return only the headers, since a 64-bit wine could not run the program anyway."""
    dos_header = struct.pack("<2s58xI", b"MZ", 64)
    file_header = struct.pack("<4sH14xHH", b"PE", machine, 96, 0x102)
    return dos_header + file_header + struct.pack("<H94x", 0x10B)


class Install(WindowsTest):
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
            self.pin_node(version)
            return self.hatpin("install")

        upgrade("1")
        tool = self.start_node("demo")
        upgrade("2")
        self.assertIn("uses it", upgrade("3"))
        self.hatpin("uninstall demo")
        self.assertEqual(tool.communicate("\n")[0], "1\n")
        self.assertIn("no longer in use", self.hatpin("uninstall demo"))
        self.assertEqual(os.listdir(self.bin), [])

    def test_a_kill_leaves_the_old_version_or_the_new(self) -> None:
        self.pin_script("0")
        begun = time.monotonic()
        self.hatpin("install")
        whole = time.monotonic() - begun
        for version in range(1, 13):
            self.pin_script(str(version))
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

    def test_a_raw_download_is_stored_as_an_exe_that_can_start_itself(self) -> None:
        digest = self.write("www/demo", NODE.read_bytes())
        pin = f"""[tools.demo]\nversion = '1'
            artifacts = [{{ target = 'any', url = '{self.url}/demo', sha256 = '{digest}' }}]"""
        self.write("pins.toml", pin.encode())
        self.hatpin("install")
        again = "child_process.execFileSync(process.execPath, ['-p', 'process.execPath']).toString()"
        self.assertTrue(self.call("demo", "-p", again).strip().endswith("demo.exe"))

    def test_a_32_bit_program_is_accepted_if_it_is_for_x86(self) -> None:
        x86, arm = 0x14C, 0x1C4
        self.pin_archive("1", {"demo.exe": program_of_32_bits(x86)}, "probes = []")
        self.hatpin("install")
        self.pin_archive("2", {"demo.exe": program_of_32_bits(arm)}, "probes = []")
        self.hatpin("install", status=6)
