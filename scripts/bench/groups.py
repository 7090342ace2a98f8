"""The tables: the scenarios that give their rows, and the ratios that they show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import image_scenarios
import package_scenarios
import scenarios
from archives import FOUR, GOOSE
from arena import LABELS, OURS
from package_scenarios import REFERENCE
from scenarios import DIRECT, UNPACKED, Scenario
from server import FULL_SPEED, LIMITED

# A row's time for each contender, and the columns that follow from those.
Seconds = Mapping[str, float]
Columns = dict[str, str]


@dataclass(frozen=True)
class Group:
    title: str
    # `--only` takes the names of groups and of scenarios.
    scenarios: dict[str, Scenario]
    compare: Callable[[Seconds], Columns]
    # Without these among the contenders, the table is left out.
    needs: frozenset[str] = frozenset()


def _times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def _against_peers(seconds: Seconds) -> Columns:
    columns = {}
    peers = [name for name in seconds if name not in (*OURS, "curl")]
    if "hatpin" in seconds and peers:
        best = min(peers, key=seconds.__getitem__)
        speed = _times(seconds[best] / seconds["hatpin"])
        columns["Speed over the fastest peer's"] = f"{speed} ({LABELS[best]})"
    if "hatpin-probes" in seconds and "mise" in seconds:
        speed = _times(seconds["mise"] / seconds["hatpin-probes"])
        columns["Speed with probes over mise's"] = speed
    return columns


def _added_time(seconds: Seconds) -> Columns:
    ours, mise = (seconds[name] - seconds[DIRECT] for name in ("hatpin", "mise"))
    return {
        "hatpin adds": f"{ours * 1000:.1f} ms",
        "mise adds": f"{mise * 1000:.1f} ms",
        "Ratio": _times(ours / mise),
    }


def _against_cold(seconds: Seconds) -> Columns:
    return {"Speed over hatpin cold": _times(seconds["hatpin"] / seconds[UNPACKED])}


def _against_reference(seconds: Seconds) -> Columns:
    return {"Ratio of times": _times(seconds["hatpin"] / seconds[REFERENCE])}


def _growth(seconds: Seconds) -> Columns:
    return {"Growth in time": _times(seconds["10x"] / seconds["1x"])}


_HATPIN = frozenset({"hatpin"})
GROUPS = {
    "cold": Group(
        "Cold install",
        {
            "goose-fast": scenarios.cold("Goose, full speed", (GOOSE,), FULL_SPEED),
            "goose-slow": scenarios.cold("Goose, 50 MB/s", (GOOSE,), LIMITED),
            "four-fast": scenarios.cold("Four tools, full speed", FOUR, FULL_SPEED),
            "four-slow": scenarios.cold("Four tools, 50 MB/s each", FOUR, LIMITED),
        },
        _against_peers,
    ),
    "noop": Group("Already installed", {"noop": scenarios.noop}, _against_peers),
    "run": Group(
        "`goose --version`",
        {"run": scenarios.native_start},
        _added_time,
        needs=frozenset({"hatpin", "mise"}),
    ),
    "start": Group(
        "Starting Python and Node tools",
        {"start-run": package_scenarios.starts, "start-acp": package_scenarios.acp},
        _against_reference,
        needs=_HATPIN,
    ),
    "image": Group(
        "An image of four tools", {"image": image_scenarios.image}, _against_peers
    ),
    "warm": Group(
        "From the cache, and cold",
        {"warm": scenarios.warm},
        _against_cold,
        needs=_HATPIN,
    ),
    "verify": Group(
        "Hashing what is installed", {"verify": scenarios.verify}, _against_peers
    ),
    "hermes": Group(
        "Installing Hermes, against `uv pip install`",
        {"hermes": package_scenarios.installs},
        _against_reference,
        needs=_HATPIN,
    ),
    "bz2": Group("bzip2", {"bz2": scenarios.bzip2}, _against_peers),
    "scale": Group(
        "hatpin at scale",
        {
            "scale-bytes": scenarios.scale(
                "An executable of 315 MB and 3.1 GB", scenarios.big_executable
            ),
            "scale-files": scenarios.scale(
                "10,000 and 100,000 files", scenarios.many_files
            ),
            "scale-tools": scenarios.scale("20 and 200 tools", scenarios.many_tools),
        },
        _growth,
        needs=_HATPIN,
    ),
}
