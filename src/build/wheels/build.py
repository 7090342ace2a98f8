"""Builds a wheel in the working directory: SITE OUT BACKEND [BACKEND_PATH...]."""

import errno
import functools
import importlib
import os
import site
import sys

WAYS_OUT = {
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


def refuse_ways_out(event: str, _: tuple[object, ...]) -> None:
    """Backends that merely try git expect it to be missing, so that is the error."""
    if event in WAYS_OUT:
        raise FileNotFoundError(errno.ENOENT, f"hatpin allows a build no {event}")


def build(tools: str, out: str, backend: str, *backend_path: str) -> None:
    os.umask(0o022)
    sys.addaudithook(refuse_ways_out)
    site.addsitedir(tools)
    sys.path[:0] = map(os.path.abspath, backend_path)
    module, _, inner = backend.partition(":")
    names = [*filter(None, inner.split(".")), "build_wheel"]
    start: object = importlib.import_module(module)
    hook = functools.reduce(getattr, names, start)
    assert callable(hook)
    hook(out)


build(*sys.argv[1:])
