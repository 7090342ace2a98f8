"""`run`, `env` and `which`, and the tool cache that they use."""

import json
import os
import subprocess
from pathlib import Path

from support import DEEP_MODULE, HATPIN, WindowsTest

# Python cannot open a longer path, unless an administrator has allowed that.
MAX_PATH = 259


class Run(WindowsTest):
    def which(self, command: str) -> Path:
        return Path(self.hatpin(f"which --quiet {command}").splitlines()[0])

    def enter_project(self) -> None:
        """Do what evaluating the output of `hatpin env` would."""
        os.environ.update(json.loads(self.hatpin("env --json --quiet"))["env"])

    def test_run_installs_nothing_and_then_needs_no_download(self) -> None:
        self.pin_script("1")
        self.assertEqual(self.hatpin("run --quiet demo"), "1\n")
        (self.root / "www" / "demo-1").unlink()
        self.assertEqual(self.hatpin("run --quiet DEMO.exe"), "1\n")
        self.assertFalse(self.bin.exists())

    def test_run_gives_any_command_the_pinned_tools(self) -> None:
        self.pin_script("1")
        self.assertEqual(self.hatpin("run --quiet cmd /c demo"), "1\n")
        self.hatpin("run cmd /c exit 9", status=9)
        self.hatpin("run no-such-command", status=127)

    def test_env_puts_one_directory_first_and_replaces_the_last_project(self) -> None:
        before = os.environ["PATH"]
        for version in ["1", "2"]:
            self.pin_script(version)
            self.cwd = self.root / f"project {version}"
            self.cwd.mkdir()
            (self.root / "pins.toml").rename(self.cwd / "pins.toml")
            self.enter_project()
            self.assertEqual(os.environ["PATH"].partition(";")[2], before)
            self.cwd = self.root
            self.assertEqual(self.call("demo"), f"{version}\n")
            self.assertEqual(self.call("cmd", "/c", "demo"), f"{version}\n")

    def test_env_reads_path_as_windows_spells_it(self) -> None:
        self.pin_script("1")
        self.enter_project()
        variables = dict(os.environ)
        variables["Path"] = variables.pop("PATH")
        line = [HATPIN, "--probe-timeout=120", "env", "--json"]
        printed = subprocess.check_output(line, cwd=self.cwd, env=variables)
        self.assertEqual(json.loads(printed)["env"]["PATH"], os.environ["PATH"])

    def test_env_prints_powershell_by_default(self) -> None:
        self.pin_script("1")
        script = self.hatpin("env --quiet")
        self.enter_project()
        quoted = os.environ["PATH"].replace("'", "''")
        self.assertEqual(script, f"$env:PATH = '{quoted}'\n")
        self.write("pins.toml", b"not toml")
        self.assertIn("throw ", self.hatpin("env", status=2))

    def test_git_bash_gets_paths_without_a_drives_colon(self) -> None:
        self.pin_script("1")
        os.environ.update(PATH=r"C:\tools;D:\Program Files\Git", MSYSTEM="MINGW64")
        self.assertRegex(
            self.hatpin("env --quiet"),
            r"^export PATH='/[a-z]/[^:;]*/shims:/c/tools:/d/Program Files/Git'\n$",
        )
        self.assertRegex(self.hatpin("shims"), r"^/[a-z]/[^:\\]*/shims\n$")

    def test_which_names_the_file_that_runs(self) -> None:
        self.pin_node("1")
        self.assertEqual(self.which("demo").parent.name, "shims")
        self.assertFalse((self.cache / "tools").exists())
        started = self.hatpin("run --quiet demo -p process.execPath").strip()
        self.assertEqual(str(self.which("demo")), started)

        self.assertIn("not on PATH", self.hatpin("which demo"))
        self.hatpin("install")
        self.assertNotIn("warning", self.hatpin("which demo"))
        self.enter_project()
        self.assertNotIn("warning", self.hatpin("which demo"))

    def test_fetch_unpack_is_enough_to_run_offline(self) -> None:
        self.pin_python_tool()
        self.hatpin("fetch --unpack")
        self.assertTrue((self.cache / "tools" / "demo").is_dir())
        self.assertEqual(self.hatpin("run --quiet --offline demo print(1)"), "1\n")
        self.hatpin("verify --cached")

    def test_verify_finds_damage_in_the_cache_and_run_repairs_it(self) -> None:
        self.pin_script("1")
        self.hatpin("run demo")
        self.hatpin("verify --cached")
        self.which("demo").write_text("@echo 6")
        self.assertIn("demo.cmd", self.hatpin("verify --cached", status=1))
        self.assertEqual(self.hatpin("run --quiet demo"), "1\n")
        self.hatpin("verify --cached")

    def test_prune_spares_a_running_tool(self) -> None:
        self.pin_node("1")
        tool = self.start_node(HATPIN, "--quiet", "run", "demo")
        program = self.which("demo")
        self.hatpin("cache prune --max-size 0")
        self.assertEqual(tool.communicate("\n")[0], "1\n")
        self.assertIn("kept 0 B", self.hatpin("cache prune --max-size 0"))
        self.assertFalse(program.exists())

    def test_a_module_is_compiled_even_if_its_bytecode_has_a_long_path(self) -> None:
        self.pin_python_tool()
        self.assertEqual(
            self.hatpin("run --quiet demo", f"import {DEEP_MODULE}"), "deep\n"
        )
        self.hatpin("verify --cached")
        compiled = []
        for _, _, names in os.walk(rf"\\?\{self.cache}"):
            compiled += [name for name in names if name.startswith("mmm")]
        self.assertEqual({Path(name).suffix for name in compiled}, {".py", ".pyc"})

    def test_the_longest_module_of_the_catalog_fits_in_a_path(self) -> None:
        """wine has no such limit, so this counts the characters."""
        seen = self.root / "seen"
        record = f"open({str(seen)!r}, 'a').write(__file__ + chr(10))"
        self.pin_python_tool(f"probes = [{{ args = [{json.dumps(record)}] }}]")
        self.hatpin("run demo", record)

        longest_user_name = "u" * 20
        in_the_probe, in_the_cache = seen.read_text().splitlines()
        for module in [in_the_probe, in_the_cache]:
            packages = str(Path(module).parent.relative_to(self.root))
            packages = packages.replace("demo", "cheetahclaws").replace(
                "1.0.0", "3.5.88"
            )
            path = rf"C:\Users\{longest_user_name}\AppData\Local\{packages}\{DEEP_MODULE}.py"
            self.assertLessEqual(len(path), MAX_PATH, path)
