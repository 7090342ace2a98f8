"""Has hatpin 0.1.0, as of commit 89e7d82, write format-1/stored.tar.gz. Never remake that with a later hatpin.

usage: make_format_1.py HATPIN, with uv, npm, Node and Python 3.11 on PATH

stored_data.py says what the archive holds.
"""

from stored_data import Machine, make_archive


def fill(machine: Machine) -> None:
    machine.add_tools()
    machine.save_pins("1.0.0")
    machine.hatpin("install --force")

    machine.update_tools("2.0.0")
    machine.save_pins("2.0.0")
    machine.hatpin("install --force")
    machine.save_cache_keys()

    machine.update_tools("3.0.0")
    machine.save_pins("3.0.0")


if __name__ == "__main__":
    make_archive("format-1", fill)
