"""Turns a contender's name into a job, for the contenders that were selected."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import hatpin_jobs
import peer_jobs
from archives import Tool
from measure import CommandFailed, Job, execute
from packages import Packages
from programs import Program
from server import FULL_SPEED
from system import BenchError, fresh

LABELS = {
    "hatpin": "hatpin",
    "hatpin-probes": "hatpin with probes",
    "mise": "mise",
    "dotslash": "DotSlash",
    "aqua": "aqua",
    "shell": "shell",
    "curl": "curl alone",
    "openssl": "openssl dgst",
    "lbzip2": "lbzip2 -d",
}
OURS = ("hatpin", "hatpin-probes")
INSTALLERS = (*OURS, "mise", "dotslash", "aqua", "shell")
_MANAGERS = {
    "mise": peer_jobs.mise,
    "dotslash": peer_jobs.dotslash,
    "aqua": peer_jobs.aqua,
}
_SCRIPTS = {"shell": peer_jobs.shell, "curl": peer_jobs.curl}


@dataclass(frozen=True)
class Arena:
    contenders: Sequence[str]
    programs: Mapping[str, Program]
    packages: Packages
    runs: int
    www: Path
    scratch: Path
    access_log: Path

    def directory(self, name: str) -> Path:
        return fresh(self.scratch / name)

    def within(self, name: str) -> "Arena":
        """Give a contender a second directory, for a race against itself."""
        return replace(self, scratch=self.scratch / name)

    def install(self, name: str, tools: Sequence[Tool], base: str = FULL_SPEED) -> Job:
        directory = self.directory(name)
        if name in OURS:
            hatpin = self.programs["hatpin"].path
            probing = name == "hatpin-probes"
            return hatpin_jobs.install(hatpin, tools, base, directory, probing)
        if name in _MANAGERS:
            return _MANAGERS[name](self.programs[name].path, tools, base, directory)
        return _SCRIPTS[name](tools, base, directory)

    def installs(
        self, names: Sequence[str], tools: Sequence[Tool], base: str = FULL_SPEED
    ) -> dict[str, Job]:
        selected = [name for name in names if name in self.contenders]
        return {name: self.install(name, tools, base) for name in selected}

    def installed(self, name: str, tools: Sequence[Tool]) -> Job:
        """Install once, untimed, and return the job that would do it again."""
        job = self.install(name, tools)
        execute(job)
        return replace(job, resets=None)

    @contextmanager
    def without_requests(self) -> Iterator[None]:
        before = self.access_log.read_text()
        yield
        if made := self.access_log.read_text().removeprefix(before):
            raise BenchError(f"no request was due, but the server got:\n{made[:500]}")

    def require_verification(self, tool: Tool) -> None:
        """Prove that no installer gains time by ignoring the digest it is given."""
        for name in INSTALLERS:
            if name == "hatpin-probes" or name not in self.contenders:
                continue
            execute(self.install(name, [tool]))
            try:
                execute(self.install(name, [replace(tool, sha256=tool.sha256[::-1])]))
            except CommandFailed:
                continue
            raise BenchError(f"{name} accepted a wrong SHA-256")
