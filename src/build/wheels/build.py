"""Builds a wheel in the working directory: SITE OUT BACKEND [BACKEND_PATH...]."""

import errno
import functools
import importlib
import os
import site
import sys

# The audit events by which a build could reach the network or start a program.
FORBIDDEN_EVENTS = {
    "os.exec",
    "os.posix_spawn",
    "os.spawn",
    "os.system",
    "socket.connect",
    "socket.getaddrinfo",
    "socket.gethostbyaddr",
    "socket.gethostbyname",
    "socket.sendmsg",
    "socket.sendto",
    "subprocess.Popen",
}


def refuse_forbidden(event: str, _: tuple[object, ...]) -> None:
    """Some backends try git and expect it to be missing, so that error is raised."""
    if event in FORBIDDEN_EVENTS:
        raise FileNotFoundError(errno.ENOENT, f"hatpin allows a build no {event}")


def build(tools: str, out: str, backend: str, *backend_path: str) -> None:
    os.umask(0o022)
    sys.addaudithook(refuse_forbidden)
    site.addsitedir(tools)
    sys.path[:0] = map(os.path.abspath, backend_path)
    module, _, inner = backend.partition(":")
    names = [*filter(None, inner.split(".")), "build_wheel"]
    start: object = importlib.import_module(module)
    hook = functools.reduce(getattr, names, start)
    assert callable(hook)
    hook(out)


build(*sys.argv[1:])
