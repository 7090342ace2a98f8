"""Has hatpin, as of commit 8858f97, write format-2/stored.tar.gz. Never remake that with a later hatpin.

usage: make_format_2.py HATPIN, with uv, npm, Node and Python 3.11 on PATH

Beyond what stored_data.py describes, the archive holds what format 2 brought:

- Every tool has `env`, and `native` has `tree` and a part with the command `native-part`.
- The cache has the trees of 1.0.0 from `fetch --unpack`, not yet probed, and those of 2.0.0 from `run`.
"""

import hashlib

from stored_data import TOOLS, Machine, make_archive, tarball, write

PART = """
[[tools.native.parts]]
target = "any"
url = "https://example.com/native-part-{{version}}.tar.gz"
sha256 = "{sha256}"
into = "libexec"
bin = {{ native-part = "part" }}
"""


def publish_part(machine: Machine, version: str) -> str:
    """Returns the part's digest. Its command shows whether it gets the tool's `env`."""
    packed = tarball({"part": f'#!/bin/sh\necho native-part {version} "$GREETING"\n'})
    write(machine.upstream / f"native-part-{version}.tar.gz", packed)
    return hashlib.sha256(packed).hexdigest()


def add_env_and_part(machine: Machine) -> None:
    """Writes the keys that `add` has no flag for."""
    manifest = machine.work / "pins.toml"
    text = manifest.read_text()
    for tool in TOOLS:
        header = f"[tools.{tool}]\n"
        text = text.replace(header, header + 'env = { GREETING = "hello" }\n')
    manifest.write_text(text + PART.format(sha256=publish_part(machine, "1.0.0")))
    # This fills in the part's `tree`.
    machine.hatpin("update native@1.0.0")


def fill(machine: Machine) -> None:
    machine.add_tools()
    add_env_and_part(machine)
    machine.save_pins("1.0.0")
    machine.hatpin("install --force")
    machine.hatpin("fetch --unpack")

    publish_part(machine, "2.0.0")
    machine.update_tools("2.0.0")
    machine.save_pins("2.0.0")
    machine.hatpin("install")
    # This gets every tool. Starting the Python one would leave bytecode with the scratch path in it.
    machine.hatpin("run true")
    machine.save_cache_keys()

    publish_part(machine, "3.0.0")
    machine.update_tools("3.0.0")
    machine.save_pins("3.0.0")


if __name__ == "__main__":
    make_archive("format-2", fill)
