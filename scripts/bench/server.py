"""nginx on the loopback of a network namespace that reaches nothing else."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from system import BenchError, fresh, run

FAST_PORT, SLOW_PORT = 8080, 8081
FULL_SPEED = f"http://127.0.0.1:{FAST_PORT}"
LIMITED = f"http://127.0.0.1:{SLOW_PORT}"
OUTER_NAMESPACE = "HATPIN_BENCH_OUTER_NAMESPACE"

# One process, because a user namespace cannot switch to a worker's user.
CONFIG = """
daemon off;
master_process off;
user root root;
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    default_type application/octet-stream;
    sendfile on;
    sendfile_max_chunk 2m;
    root "{www}";
    server {{ listen 127.0.0.1:{fast}; }}
    server {{ listen 127.0.0.1:{slow}; limit_rate 50m; }}
}}
"""


def isolate(*more_arguments: str) -> None:
    """Start this program again with a network and mounts of its own, unless it has them."""
    current = os.readlink("/proc/self/ns/net")
    if os.environ.get(OUTER_NAMESPACE, current) != current:
        run("ip", "link", "set", "lo", "up")
        return
    os.environ[OUTER_NAMESPACE] = current
    unshare = ["unshare", "--net", "--mount"]
    if os.geteuid():
        unshare.append("--map-root-user")
    os.execvp("unshare", [*unshare, sys.executable, *sys.argv, *more_arguments])


def _wait_until_listening(nginx: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 10
    while nginx.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", SLOW_PORT)) == 0:
                return
        time.sleep(0.02)
    raise BenchError("nginx did not start")


@contextmanager
def serving(www: Path, prefix: Path) -> Iterator[Path]:
    """Serve `www` at both speeds, and yield the access log."""
    config = fresh(prefix) / "nginx.conf"
    config.write_text(CONFIG.format(www=www, fast=FAST_PORT, slow=SLOW_PORT))
    command = ["nginx", "-e", "stderr", "-p", str(prefix), "-c", str(config)]
    with subprocess.Popen(command) as nginx:
        try:
            _wait_until_listening(nginx)
            yield prefix / "access.log"
        finally:
            nginx.terminate()
