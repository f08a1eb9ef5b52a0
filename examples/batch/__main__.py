"""Find the health at which guards should fall back, by fighting many seeded skirmishes."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from examples.batch.executors import open_executor
from examples.batch.skirmish import from_file, from_python


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.batch", description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="worlds for each setting")
    parser.add_argument("--plot", type=Path, default=Path("sweep.png"), metavar="FILE")
    parser.add_argument("--python", action="store_true", help="build the machine without its file")
    parser.add_argument("--dask", metavar="ADDRESS", help="a Dask scheduler, in place of processes")
    options = parser.parse_args(arguments)
    if options.seeds < 1:
        parser.error(f"--seeds is {options.seeds}. Give 1 or more.")
    if not options.plot.parent.is_dir():
        parser.error(f"--plot: the folder {options.plot.parent} does not exist.")
    if not (find_spec("matplotlib") and find_spec("tqdm")):
        parser.error('this example needs its extra: pip install -e ".[examples]"')
    if options.dask and not find_spec("distributed"):
        parser.error("--dask needs Dask: pip install distributed")

    from examples.batch.sweep import plot, summarise, sweep

    build = from_python if options.python else from_file
    machines = {flee_hp: build(flee_hp) for flee_hp in range(0, 100, 10)}
    with open_executor(options.dask) as executor:
        results = sweep(executor, machines, range(options.seeds))

    print("flee_hp   won  lived")
    for flee_hp, outcomes in results.items():
        won, lived = summarise(outcomes)
        print(f"{flee_hp:7}  {won:4.0%}  {lived:5.0%}")
    plot(results, options.plot)
    print(f"The plot is in {options.plot}.")


if __name__ == "__main__":
    main()
