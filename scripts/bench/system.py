"""Paths, errors and untimed commands that every part shares."""

import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


class BenchError(Exception):
    """A failure that the user can act on, shown without a traceback."""


def say(message: str) -> None:
    """Report progress on stderr, since stdout holds the tables."""
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a set-up command and return its output."""
    words = [str(word) for word in command]
    if not shutil.which(words[0]):
        raise BenchError(f"{words[0]} is needed, and is not on PATH")
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"`{' '.join(words)}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def remove(directory: Path) -> None:
    if directory.exists():
        shutil.rmtree(directory)


def fresh(directory: Path) -> Path:
    """Return the directory, existing and empty."""
    remove(directory)
    directory.mkdir(parents=True)
    return directory
