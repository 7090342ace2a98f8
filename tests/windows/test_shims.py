"""The user's shims, and the trust that they need."""

import ast
import os
import shutil

from support import AWKWARD, HATPIN, WindowsTest


class Shims(WindowsTest):
    def set_up_shims(self) -> None:
        self.hatpin("trust")
        self.shims = self.hatpin("shims").strip()
        os.environ["PATH"] = f"{self.shims};{os.environ['PATH']}"

    def test_a_shim_passes_on_arguments_streams_and_the_exit_status(self) -> None:
        self.pin_python_tool("env = { FIRST = '1' }")
        self.set_up_shims()
        self.call("demo", "")
        code = "import os; print(ascii([sys.argv[2:], input(), os.environ['FIRST']])); sys.exit(70000)"
        seen = self.call("demo", code, *AWKWARD, status=70000, typed="typed\n")
        self.assertEqual(ast.literal_eval(seen), [AWKWARD, "typed", "1"])

    def test_a_shim_follows_the_manifest_and_outlasts_the_cache(self) -> None:
        self.pin_script("1")
        self.set_up_shims()
        self.assertIn("1", self.call("demo").splitlines())
        self.pin_script("2")
        self.assertIn("2", self.call("demo").splitlines())
        shutil.rmtree(self.cache)
        self.assertIn("2", self.call("demo").splitlines())

    def test_an_untrusted_project_gets_nothing_downloaded_or_run(self) -> None:
        self.pin_script("1")
        self.set_up_shims()
        self.write("clone/pins.toml", (self.root / "pins.toml").read_bytes())
        self.cwd = self.root / "clone"
        self.assertIn("hatpin trust", self.call("demo", status=3))
        self.assertFalse(self.cache.exists())

        self.assertEqual(self.hatpin("trust"), f"trusted {self.cwd / 'pins.toml'}\n")
        self.assertIn("1", self.call("demo").splitlines())
        self.hatpin("trust --revoke")
        self.call("demo", status=3)

    def test_trust_covers_includes_and_the_local_file(self) -> None:
        self.pin_script("1")
        self.write("service/pins.toml", b"format = 2\ninclude = ['../pins.toml']")
        self.cwd = self.root / "service"
        self.set_up_shims()
        self.assertIn("1", self.call("demo").splitlines())
        self.pin_script("2")
        shutil.copy(self.root / "pins.toml", self.cwd / "pins.local.toml")
        self.pin_script("1")
        self.assertIn("2", self.call("demo").splitlines())

    def test_an_unpinned_command_is_the_next_one_on_path(self) -> None:
        self.pin_script("1")
        self.set_up_shims()
        self.write("pins.toml", b"")
        self.assertIn("not pinned here", self.call("demo", status=127))
        self.write("other/demo.cmd", b"@echo unpinned")
        os.environ["PATH"] += f";{self.root / 'other'}"
        self.assertEqual(self.call("demo"), "unpinned\n")

    def test_the_case_of_a_path_or_a_command_does_not_matter(self) -> None:
        self.pin_script("1")
        self.set_up_shims()
        self.write("other/demo.cmd", b"@echo unpinned")
        os.environ["PATH"] = f"{os.environ['PATH'].upper()};{self.root / 'other'}"
        self.cwd = self.root.with_name(self.root.name.upper())
        self.assertIn("1", self.call("DEMO.EXE").splitlines())
        self.write("pins.toml", b"")
        self.assertEqual(self.call("DEMO"), "unpinned\n")

    def test_shims_follow_an_upgrade_of_hatpin_while_one_is_running(self) -> None:
        self.pin_node("1")
        hatpin = self.root / "hatpin.exe"
        shutil.copy(HATPIN, hatpin)
        self.hatpin("fetch --unpack")
        self.call(str(hatpin), "trust")
        shim = os.path.join(self.call(str(hatpin), "shims").strip(), "demo.exe")
        self.call(shim, "--version")
        tool = self.start_node(shim)

        with hatpin.open("ab") as file:
            file.write(b"newer")
        self.assertEqual(self.call(shim, "-p", "1 + 1"), "2\n")
        self.assertEqual(os.path.getsize(shim), hatpin.stat().st_size)
        self.assertEqual(tool.communicate("\n")[0], "1\n")
