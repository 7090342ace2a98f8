#!/usr/bin/env python3
"""Compare hatpin with other ways to install a verified binary, on x86-64 Linux.

Fetches the archives and the peers on first use, then measures against nginx in a
network namespace of its own. Prints Markdown tables; progress goes to stderr.
"""

import argparse
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path

import archives
import chart
import programs
import report
import server
import synthetic
from arena import LABELS, OURS, Arena
from groups import GROUPS
from measure import Rows
from packages import Packages
from programs import Program
from system import REPOSITORY, BenchError, remove, run

PARTS = [
    *dict.fromkeys(
        name for group in GROUPS for name in (group, *GROUPS[group].scenarios)
    ),
    "sizes",
]


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            choices = ", ".join(known)
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {choices}")
        return names

    return parse


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "--work",
        type=Path,
        default=REPOSITORY / "target" / "bench",
        metavar="DIR",
        help="holds downloads and scratch, up to 10 GB (default: target/bench)",
    )
    add("--hatpin", type=Path, metavar="PATH", help="measure this, and build nothing")
    add("--runs", type=int, default=5, help="runs behind each median (default: 5)")
    for flag, known in (("--only", PARTS), ("--contenders", list(LABELS))):
        add(
            flag,
            type=_some_of(known),
            default=known,
            metavar="NAME[,..]",
            help=f"some of: {', '.join(known)}",
        )
    add("--chart", type=Path, metavar="FILE.svg", help="draw the cold installs")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if args.chart and {"cold", *GROUPS["cold"].scenarios}.isdisjoint(args.only):
        parser.error("--chart needs a cold install among --only")
    args.work = args.work.resolve()
    return args


def _set_up(args: argparse.Namespace, packages: Packages) -> dict[str, Program]:
    """Do all that needs the network, then leave the network behind."""
    # Debian leaves nginx's directory off an ordinary user's PATH.
    os.environ["PATH"] += f"{os.pathsep}/usr/sbin"
    programs.require_debian_packages()
    for spec in archives.FOUR:
        archives.real(spec, args.work / "www")
    packages.download()
    peers = {
        name: programs.peer(name, args.work)
        for name in programs.PEERS
        if name in args.contenders
    }
    if set(OURS).isdisjoint(args.contenders):
        server.isolate()
        return peers
    hatpin = (args.hatpin or programs.build_hatpin()).resolve()
    server.isolate("--hatpin", str(hatpin))
    return {"hatpin": Program(hatpin, run(hatpin, "--version").split()[1]), **peers}


def _measure(args: argparse.Namespace, arena: Arena) -> None:
    arena.require_verification(synthetic.script("canary", arena.www))
    for group_name, group in GROUPS.items():
        if not group.needs.issubset(args.contenders):
            continue
        rows: Rows = {}
        for name, scenario in group.scenarios.items():
            if group_name in args.only or name in args.only:
                rows |= scenario(arena)
                remove(arena.scratch)
        if any(rows.values()):
            print(report.timings(group, rows), flush=True)
        if rows and group_name == "cold" and args.chart:
            args.chart.write_text(chart.svg(rows))


def main() -> None:
    args = _arguments()
    www, scratch = args.work / "www", args.work / "scratch"
    packages = Packages(args.work / "packages", www)
    found = _set_up(args, packages)
    print(report.conditions(found, packages, args.runs), flush=True)
    with server.serving(www, args.work / "nginx") as log:
        arena = Arena(args.contenders, found, packages, args.runs, www, scratch, log)
        _measure(args, arena)
    if "sizes" in args.only and found:
        print(report.sizes(found))


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
