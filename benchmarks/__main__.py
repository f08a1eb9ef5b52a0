import argparse
import os
import platform
from importlib.metadata import version

from benchmarks import (
    crowds,
    events,
    faults,
    growth,
    limits,
    plans,
    providers,
    recording,
    saves,
    scaling,
    scripts,
    styles,
    tasks,
    ticks,
    waiting,
)
from benchmarks.harness import CHECK, FULL

PARTS = {
    "ticks": ticks,
    "events": events,
    "tasks": tasks,
    "waiting": waiting,
    "plans": plans,
    "providers": providers,
    "styles": styles,
    "scaling": scaling,
    "growth": growth,
    "limits": limits,
    "scripts": scripts,
    "faults": faults,
    "saves": saves,
    "recording": recording,
    "crowds": crowds,
}
PEERS = [
    "pysm",
    "transitions",
    "python-statemachine",
    "sismic",
    "py_trees",
    "bonsai-bt",
    "simpy",
    "pyperplan",
    "svcs",
]

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Race aikit and its peers."
)
parser.add_argument("--only", choices=PARTS, help="run one part")
parser.add_argument("--check", action="store_true", help="run tiny sizes, to see that all agree")
options = parser.parse_args()

hardware = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
print(f"Python {platform.python_version()}, {hardware}")
print(", ".join(f"{peer} {version(peer)}" for peer in PEERS))
for part in [PARTS[options.only]] if options.only else PARTS.values():
    part.report(CHECK if options.check else FULL)
