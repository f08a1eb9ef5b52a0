"""What it costs to refuse a file that is past one of the stated limits."""

import gzip
import json
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from aikit import DefinitionError
from aikit.debug import Recording
from aikit.files import Catalog, load_machine
from benchmarks.guards import Guard
from benchmarks.harness import table, times

CATALOG = Catalog(Guard, "A", "B")


def with_condition(text):
    return json.dumps({"states": ["A", "B"], "rules": [{"from": "A", "go": "B", "when": text}]})


def doubling_aliases(levels):
    lines = [f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]" for i in range(levels)]
    return "\n".join(["a0: &a0 [x, x]", *lines])


def doubling_machines(levels):
    machines = {f"m{i}": {"states": [f"m{i + 1}", f"n{i + 1}"]} for i in range(levels)}
    machines[f"m{levels}"] = {"states": "A"}
    named = {f"n{i}": f"m{i}" for i in range(1, levels + 1)}
    return json.dumps({**machines.pop("m0"), "machines": machines, "named": named})


def cases(many):
    """Each file's description, suffix and content, and some words that its refusal must have."""
    yield "6 MB", "toml", "#" * 6_000_000, "over 5 MB"
    for suffix, opening in [("toml", "a = "), ("json", ""), ("yaml", "")]:
        yield f"{many:,} nested brackets", suffix, opening + "[" * many, "over 100 levels"
    yield f"a key of {many:,} parts", "toml", "a." * many + "a = 1", "over 100 levels"
    yield f"{many:,} nested items", "yaml", "- " * many, "over 100 levels"
    yield "aliases that double 50 times", "yaml", doubling_aliases(50), "aliases expand"
    yield "machines that double 50 times", "json", doubling_machines(50), "the limits are"
    yield f"a condition in {many:,} brackets", "json", with_condition("(" * many), "over 100 levels"
    yield "500,000 terms", "json", with_condition(" or ".join(["hp<1"] * 500_000)), "100,000"
    yield "500,000 chained comparisons", "json", with_condition("<".join("1" * 500_001)), "100,000"
    unknown = [f"x{number}" for number in range(many)]
    for suffix, key in [
        ("toml", "states = {}"),
        ("json", '{{"states": {}}}'),
        ("yaml", "states: {}"),
    ]:
        yield f"{many:,} unknown states", suffix, key.format(json.dumps(unknown)), "there are more"
    yield f"{many:,} unknown terms", "json", with_condition(" or ".join(unknown)), "there are more"
    yield f"{many:,} repeated keys", "json", "{" + '"a": 1,\n' * many + '"a": 1}', "there are more"
    names = json.dumps({"empty": unknown, "states": [f"y{number}" for number in range(300)]})
    yield f"300 unknown states among {many:,} names", "json", names, "there are more"
    gigabyte = gzip.compress(b" " * 10_000_000) * 100
    yield "a gzipped gigabyte of spaces", "aikit", gigabyte, "not an aikit recording"
    yield "the same inside a JSON object", "aikit", gzip.compress(b"{") + gigabyte, "over 500 MB"


def refusal(path):
    try:
        Recording.load(path) if path.suffix == ".aikit" else load_machine(path, CATALOG)
    except DefinitionError as error:
        return str(error)
    return ""


def seconds(path):
    began = process_time()
    refusal(path)
    return process_time() - began


def peak_bytes(path):
    tracemalloc.start()
    refusal(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def rows(size, folder):
    sound = folder / "sound.json"
    rules = [{"from": "A", "go": "B", "when": f"hp < {number}"} for number in range(1000)]
    sound.write_text(json.dumps({"states": ["A", "B"], "rules": rules}), encoding="utf-8")
    if problems := refusal(sound):
        raise SystemExit(problems)
    yardstick = min(seconds(sound) for _ in range(3))
    for title, suffix, content, words in cases(max(size.scale, 300)):
        path = folder / f"case.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if words not in refusal(path):
            raise SystemExit(f"{title} in a .{suffix} file was not refused with {words!r}")
        cost, peak = seconds(path), peak_bytes(path) / 1e6
        yield [title, suffix, f"{cost:.3f} s", times(cost, yardstick), f"{peak:,.1f} MB"]


def report(size):
    header = ["A file with", "Format", "Refused in", "Against loading 1,000 rules", "Peak memory"]
    with TemporaryDirectory() as folder:
        table("Limits", header, rows(size, Path(folder)))
