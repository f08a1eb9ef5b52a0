"""The `aikit` command."""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module, metadata, util
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any, get_args

from aikit.chart.definition import Definition
from aikit.common.atomic import write_atomically
from aikit.debug import Recording, lint, to_dot, to_mermaid
from aikit.debug.linting.findings import Finding
from aikit.engine.tooling import Brain, chart_of, machine_of
from aikit.errors import DefinitionError, did_you_mean
from aikit.files import Catalog, load_machine
from aikit.files.schema import schema_for

# The last two are what a shell reports for SIGINT and SIGPIPE.
OK, FAULTY, FAILED, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141

_MACHINE_FILES = (".toml", ".json", ".yaml", ".yml")
_PICTURES = ("svg", "png", "pdf")
_FORMATS = {".dot": "dot", ".gv": "dot", **{f".{name}": name for name in _PICTURES}}

_NAMING = """\
naming a machine:
  game.ai:guard      a name in a module, imported from the current folder
  game/ai.py:guard   the same, by its file
  'game.ai:build()'  what a function returns
  guard.toml         a TOML, JSON or YAML machine file, with --catalog

"""
_EXIT_CODES = """\
exit codes:
  0  all is well
  1  a machine or a recording is faulty, or lint found something
  2  the command could not do its job"""


class _Failure(Exception):
    """The command cannot do its job, and the message says why."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            options = _parser().parse_args(arguments)
            code: int = options.run(options)
            return code
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except (_Failure, DefinitionError) as error:
        return _report(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if error.filename is not None:
            return _report(_Failure(f"{error.filename}: {error.strerror}. Check the path."))
        # Python flushes again as it exits, and would complain of the same fault.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        return _report(_Failure(f"cannot write the output: {error.strerror}."))


def _report(error: Exception) -> int:
    with suppress(OSError):
        print(f"aikit: {error}", file=sys.stderr)
    return FAULTY if isinstance(error, DefinitionError) else FAILED


def _parser() -> argparse.ArgumentParser:
    # An abbreviation that works today would break when a later release adds an option.
    style: Any = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    parser = argparse.ArgumentParser(
        "aikit",
        description="Check and draw machines, describe their files, and make replay pages.",
        epilog=_NAMING + _EXIT_CODES,
        **style,
    )
    with suppress(metadata.PackageNotFoundError):  # as in a copy that was never installed
        version = f"aikit {metadata.version('aikit-games')}"
        parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Any, summary: str, example: str) -> argparse.ArgumentParser:
        name = run.__name__.lstrip("_")
        naming = _NAMING if run in (_check, _diagram) else ""
        added: argparse.ArgumentParser = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  aikit {name} {example}\n\n{naming}{_EXIT_CODES}",
            **style,
        )
        added.set_defaults(run=run)
        if run is not _replay:
            added.add_argument(
                "--catalog", metavar="MODULE:NAME", help="the Catalog that a machine file uses"
            )
        return added

    check = command(_check, "validate machines and lint them", "game.ai:guard game.ai:boss")
    check.add_argument("machines", nargs="+", metavar="MACHINE", help="see below")
    check.add_argument(
        "--entry",
        action="append",
        default=[],
        metavar="STATE",
        help="a state that the game enters itself, and so is reachable (repeatable)",
    )
    check.add_argument(
        "--ignore",
        action="append",
        default=[],
        choices=get_args(Finding.__annotations__["kind"]),
        metavar="KIND",
        help="a kind of finding to leave out (repeatable): %(choices)s",
    )

    diagram = command(_diagram, "draw a machine", "game.ai:guard -o guard.svg")
    diagram.add_argument("machine", metavar="MACHINE", help="see below")
    diagram.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    diagram.add_argument(
        "--format",
        choices=("mermaid", "dot", *_PICTURES),
        help="default: by the suffix of FILE, else mermaid; svg, png and pdf need Graphviz",
    )

    schema = command(
        _schema,
        "write a JSON Schema for machine files, for an editor to check them with",
        "--catalog game.ai:catalog -o machine.schema.json",
    )
    schema.add_argument("-o", "--output", metavar="FILE", help="default: standard output")

    replay = command(
        _replay, "make an offline HTML page of a recording", "fight.aikit -o fight.html"
    )
    replay.add_argument("recording", metavar="RECORDING", help="a file that Recorder.save wrote")
    replay.add_argument(
        "-o", "--output", metavar="FILE", help="default: RECORDING with the suffix .html"
    )
    replay.add_argument("--title", help="the page's title; default: its file's name")
    return parser


def _check(options: argparse.Namespace) -> int:
    catalog, worst = _catalog(options.catalog), OK
    for reference in options.machines:
        try:
            findings = _findings(reference, catalog, options.entry)
        except _Failure as error:
            worst = _report(error)
            continue
        except DefinitionError as error:
            names_its_file = str(error).startswith(f"{Path(reference)} has ")
            print(error if names_its_file else f"{reference}: {error}", flush=True)
            worst = max(worst, FAULTY)
            continue
        findings = [finding for finding in findings if finding.kind not in options.ignore]
        count = {0: "ok", 1: "1 finding"}.get(len(findings), f"{len(findings)} findings")
        print(f"{reference}: {count}", *findings, sep="\n  ", flush=True)
        worst = max(worst, FAULTY if findings else OK)
    return worst


def _findings(reference: str, catalog: Catalog[Any] | None, entries: list[str]) -> list[Finding]:
    machine = _machine(reference, catalog)
    if isinstance(machine, Brain):
        machine = machine_of(machine)
    with _users_code(f"checking {reference}"):
        chart_of(machine)
        try:
            return lint(machine, entries=entries)
        except DefinitionError as error:  # the machine is sound, so an entry is at fault
            raise _Failure(f"{reference}: --entry: {error}") from None


def _diagram(options: argparse.Namespace) -> int:
    output = None if options.output in (None, "-") else _output(options.output)
    form = options.format or _FORMATS.get(output.suffix.lower() if output else "", "mermaid")
    machine = _machine(options.machine, _catalog(options.catalog))
    with _users_code(f"drawing {options.machine}"):
        text = to_mermaid(machine) if form == "mermaid" else to_dot(machine)
    if form == "mermaid" and output and output.suffix.lower() == ".md":
        text = f"```mermaid\n{text}```\n"
    content = _picture(text, form) if form in _PICTURES else text.encode()

    if output:
        write_atomically(output, content)
    elif isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.buffer.write(content)  # what reads a diagram expects UTF-8, whatever the locale
    elif form in ("png", "pdf"):
        raise _Failure(f"a {form} cannot be shown here. Give -o FILE.")
    else:
        print(content.decode(), end="")
    return OK


def _picture(text: str, form: str) -> bytes:
    program = shutil.which("dot")
    if program is None:
        raise _Failure(
            f"a {form} needs Graphviz, and there is no `dot` on PATH. "
            "Install it, or write a .mmd or .dot file."
        )
    run = subprocess.run([program, f"-T{form}"], input=text.encode(), capture_output=True)
    if run.returncode:
        raise _Failure(f"Graphviz failed: {run.stderr.decode(errors='replace').strip()}")
    return run.stdout


def _schema(options: argparse.Namespace) -> int:
    output = None if options.output in (None, "-") else _output(options.output, ".json")
    catalog = _catalog(options.catalog)
    with _users_code(f"reading {options.catalog}"):
        schema = schema_for(catalog)
    text = json.dumps(schema, indent=2) + "\n"
    if output is None:
        print(text, end="")
        return OK
    if output.exists() and output.stat().st_size and _title_of(output) != schema["title"]:
        raise _Failure(f"{output} exists, and is not aikit's schema. Give another name with -o.")
    write_atomically(output, text.encode())
    return OK


def _title_of(path: Path) -> object:
    with suppress(ValueError, AttributeError, RecursionError):
        return json.loads(path.read_bytes()).get("title")
    return None


def _replay(options: argparse.Namespace) -> int:
    source = Path(options.recording)
    recording = Recording.load(source)
    output = _output(options.output or str(source.with_suffix(".html")))
    if output.exists() and output.samefile(source):
        raise _Failure(f"{output} is the recording itself. Give another name with -o.")
    recording.write_replay(output, title=options.title)
    print(output)
    return OK


def _output(name: str, own_suffix: str = "") -> Path:
    """Return the path to write to. Refuse a folder, a device, or what looks like source."""
    path = Path(name)
    if name == "-" or name.endswith(("/", os.sep)) or (path.exists() and not path.is_file()):
        raise _Failure(f"{name!r} is not a plain file. Give a file's name with -o.")
    if path.suffix.lower() in {".py", *_MACHINE_FILES} - {own_suffix}:
        raise _Failure(f"{name} has the suffix of a source file. Give another name with -o.")
    return path


def _machine(reference: str, catalog: Catalog[Any] | None) -> Definition[Any] | Brain[Any]:
    if Path(reference).suffix.lower() not in _MACHINE_FILES:
        machine: Definition[Any] | Brain[Any] = _find(reference, (Definition, Brain), "machine")
        return machine
    try:
        Path(reference).open("rb").close()
    except OSError as error:
        raise _Failure(f"{reference}: {error.strerror}. Check the path.") from None
    if catalog is None:
        raise _Failure(f"{reference}: a machine file needs a catalog. Add --catalog MODULE:NAME.")
    with _users_code(f"loading {reference}"):
        return load_machine(reference, catalog)


def _catalog(reference: str | None) -> Catalog[Any] | None:
    return None if reference is None else _find(reference, (Catalog,), "catalog")


def _find(reference: str, kinds: tuple[type, ...], noun: str) -> Any:
    """Import the object that `module:name`, `file.py:name` or `module:function()` names."""
    place, colon, name = reference.rpartition(":")
    if not colon or reference.endswith(".py"):  # the colon of a Windows drive is not ours
        place, name = reference, ""
    module = _import(place)
    offers = [f"{place}:{key}" for key, each in vars(module).items() if isinstance(each, kinds)]
    fix = f" Give {' or '.join(offers)}." if offers else f" The module has no {noun} at its top."
    if not name:
        raise _Failure(f"{reference}: the {noun}'s name is missing.{fix}")

    found: Any = module
    with _users_code(f"getting {reference}"):
        for step in name.removesuffix("()").split("."):
            if not hasattr(found, step):
                fix = did_you_mean(step, dir(found)) or fix
                raise _Failure(f"{reference}: there is no {step!r}.{fix}")
            found = getattr(found, step)
        found = found() if name.endswith("()") else found
    if not isinstance(found, kinds):
        if callable(found) and not isinstance(found, type) and not name.endswith("()"):
            fix = f" If it returns one, give '{reference}()'."
        raise _Failure(f"{reference} is of type {type(found).__name__}, not a {noun}.{fix}")
    return found


def _import(place: str) -> ModuleType:
    # Unlike `python -m`, a console script does not start with the current folder on the path.
    _search_first(Path.cwd())
    if place.endswith(".py"):
        return _import_file(place)
    if not all(part.isidentifier() for part in place.replace("-", "_").split(".")):
        raise _Failure(f"{place!r} is not a module. Give MODULE:NAME or FILE.py:NAME.")
    with _users_code(f"importing {place}"):
        try:
            return import_module(place)
        except ModuleNotFoundError as error:
            if not f"{place}.".startswith(f"{error.name}."):
                raise
            nearby = (path.stem for path in Path.cwd().glob("*.py"))
            fix = did_you_mean(place, nearby) or " Run aikit from the folder that holds it."
            raise _Failure(f"there is no module {error.name!r}.{fix}") from None


def _import_file(place: str) -> ModuleType:
    path = Path(os.path.abspath(place))
    if not os.path.isfile(path):
        raise _Failure(f"there is no file {place}. Check the path.")
    # Inside a package it needs its full name, or its relative imports fail.
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").is_file() and root.name:
        root, parts = root.parent, [root.name, *parts]
    _search_first(root)
    name = ".".join(parts)
    with _users_code(f"importing {place}"):
        spec = None
        with suppress(ModuleNotFoundError, ValueError):
            spec = util.find_spec(name) if "." not in path.stem else None
        if spec and spec.origin and Path(spec.origin) == path:
            return import_module(name)
        # Its name is another module's, or is none that Python can import.
        spec = util.spec_from_file_location(f"_aikit_file_{len(sys.modules)}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def _search_first(folder: Path) -> None:
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))


@contextmanager
def _users_code(doing: str) -> Iterator[None]:
    """Run user code: send what it prints to stderr, and turn what it raises into one message."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except _Failure:
        raise
    except SystemExit:
        fix = 'Put the code that runs the game under `if __name__ == "__main__":`.'
        raise _Failure(f"{doing} ended the program. {fix}") from None
    except Exception as error:
        place = _place_of(error)
        if not isinstance(error, DefinitionError):
            raise _Failure(f"{doing} raised {type(error).__name__}: {error}{place}") from None
        raise DefinitionError(f"{error}{place}") from None


def _place_of(error: Exception) -> str:
    """Return the last line of the user's code in an error's traceback, or ""."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"\n  at {error.filename}:{error.lineno}: {(error.text or '').strip()}"
    libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    libraries.append(Path(__file__).parent)
    for frame in reversed(extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if frame.line and file.is_file() and not any(map(file.is_relative_to, libraries)):
            return f"\n  at {file}:{frame.lineno}: {frame.line}"
    return ""
