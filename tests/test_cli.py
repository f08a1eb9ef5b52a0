"""The `aikit` command, as a user runs it from a game's folder."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from aikit import StateMachine
from aikit.cli import main
from aikit.debug import Recorder, Recording, to_dot, to_mermaid

GAME = """\
from aikit import State, StateMachine
from aikit.files import Catalog

print("a banner")

class Patrol(State):
    pass

def build():
    machine = StateMachine("guard", Patrol, "巡逻")
    machine.go(Patrol, to="巡逻", on="noise")
    machine.go("巡逻", to=Patrol, on="quiet")
    return machine

guard = build()
brain = build().start(None)
sleepy = StateMachine("sleepy", "Awake", "巡逻", final=["Awake"])
broken = StateMachine("broken", "Attack")
broken.go("Attack", to="Atack")
catalog = Catalog(object, Patrol)
"""
FILE = 'format = 1\nname = "filed"\nstates = ["Patrol"]\nfinal = ["Patrol"]\n'
PYTHON_M = [sys.executable, "-m", "aikit"]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


@pytest.fixture(autouse=True)
def game_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("game.py", GAME)
    write("guard.toml", FILE)
    yield
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def aikit(capsys):
    def run(line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return code, out, err.replace("a banner\n", "")

    return run


@pytest.fixture
def recording():
    brain = StateMachine("m", "a").start(None)
    with Recorder(brain) as recorder:
        brain.tick(1)
    recorder.save("fight.rec")


@pytest.mark.parametrize(
    "machine",
    ["game:guard", "game.py:guard", "game:build()", "game:brain", "guard.toml"],
)
def test_a_sound_machine_passes_however_it_is_named(aikit, machine):
    assert aikit(f"check {machine} --catalog game:catalog") == (0, f"{machine}: ok\n", "")


def test_findings_fail_the_check_unless_they_are_explained_or_ignored(aikit):
    code, out, _ = aikit("check game:sleepy")
    assert code == 1
    assert out.startswith("game:sleepy: 1 finding\n  sleepy/巡逻: unreachable: ")
    assert aikit("check game:sleepy --ignore unreachable")[0] == 0
    assert "unreachable" not in aikit("check game:sleepy --entry 巡逻")[1]


def test_every_machine_is_checked_and_the_worst_result_counts(aikit):
    code, out, _ = aikit("check game:broken game:guard")
    assert code == 1
    assert "Did you mean 'Attack'?\ngame:guard: ok\n" in out
    code, out, err = aikit("check game:nothing game:broken game:guard")
    assert (code, "game:guard: ok" in out, "no 'nothing'" in err) == (2, True, True)


def test_a_faulty_file_is_reported_with_its_line(aikit):
    write("guard.toml", FILE.replace('states = ["Patrol"]', 'states = ["Patrl"]'))
    code, out, _ = aikit("check guard.toml --catalog game.py:catalog")
    assert code == 1
    assert out.startswith("guard.toml has ")
    assert "line 3" in out


def test_a_machine_that_fails_to_start_during_the_import_is_faulty(aikit):
    write("eager.py", "from game import broken\nbroken.start(None)\n")
    code, out, _ = aikit("check eager:broken")
    assert (code, "eager.py:2: broken.start(None)" in out) == (1, True)


def test_a_file_finds_its_neighbours_and_its_package(aikit):
    write("src/pack/__init__.py", "from .states import guard")
    write("src/pack/states.py", GAME)
    write("src/pack/ai.py", "from .states import guard\nfrom pack.states import build")
    write("scripts/neighbour.py", GAME)
    write("scripts/my.level-1.py", "from neighbour import guard")
    files = ["src/pack/ai.py", "src/pack/__init__.py", "scripts/my.level-1.py"]
    assert aikit("check " + " ".join(f"{file}:guard" for file in files))[::2] == (0, "")


def test_files_that_share_a_name_with_a_module_or_each_other_stay_apart(aikit):
    write("one/ai.py", GAME)
    write("two/ai.py", GAME + "guard = sleepy")
    write("random.py", GAME)
    out = aikit("check one/ai.py:guard random.py:guard two/ai.py:guard")[1]
    assert out.startswith("one/ai.py:guard: ok\nrandom.py:guard: ok\ntwo/ai.py:guard: 1 finding")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("check gaem:guard", "no module 'gaem'. Did you mean 'game'?"),
        ("check game.ai:guard", "no module 'game.ai'"),
        ("check .game:guard", "'.game' is not a module"),
        ("check :guard", "'' is not a module"),
        ("check src/game:guard", "'src/game' is not a module"),
        ("check lost.py:guard", "no file lost.py"),
        ("check game", "name is missing. Give game:guard or game:brain"),
        ("check game.py", "name is missing. Give game.py:guard"),
        ("check game:gaurd", "no 'gaurd'. Did you mean 'guard'?"),
        ("check game:guard.name", "is of type str, not a machine"),
        ("check game:Patrol", "not a machine. Give game:guard"),
        ("check game:build", "give 'game:build()'"),
        ("check game:guard()", "raised TypeError"),
        ("check game:guard --entry Patrl", "Did you mean 'Patrol'?"),
        ("check game:guard --ignore all", "invalid choice"),
        ("check guard.toml", "Add --catalog"),
        ("check lost.toml --catalog game:catalog", "lost.toml: No such file"),
        ("check guard.toml --catalog game:guard", "not a catalog. Give game:catalog."),
        ("diagram game:guard -o lost/guard.mmd", "guard.mmd: No such file"),
        ("diagram game:guard -o .", "not a plain file"),
        ("diagram game:guard -o new/", "not a plain file"),
        ("diagram game:guard -o game.py", "the suffix of a source file"),
        ("replay lost.rec", "lost.rec: No such file"),
        ("replay .", "Check the path"),
        ("replay fight.rec -o lost/page.html", "page.html: No such file"),
        ("replay fight.rec -o fight.rec", "is the recording itself"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(aikit, recording, line, message):
    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    before = contents()
    code, out, err = aikit(line)
    assert (code, out) == (2, "")
    assert message in err
    assert contents() == before


@pytest.mark.parametrize("place", ["bad", "bad.py"])
@pytest.mark.parametrize(
    ("source", "message", "line"),
    [
        ("x = 1\n1 / 0", "ZeroDivisionError", "bad.py:2: 1 / 0"),
        ("import no_such_engine", "No module named 'no_such_engine'", "bad.py:1"),
        ("def f(:", "SyntaxError", "bad.py:1: def f(:"),
        ("import json\njson.loads('{')", "JSONDecodeError", "bad.py:2"),
        ("open('level.map')", "FileNotFoundError", "bad.py:1"),
        ("raise SystemExit(0)", "ended the program", "__main__"),
    ],
)
def test_an_error_in_a_module_is_one_message_with_its_line(aikit, place, source, message, line):
    write("bad.py", source)
    code, _, err = aikit(f"check {place}:guard")
    assert code == 2
    assert message in err
    assert line in err


def test_an_interruption_is_quiet(aikit):
    write("slow.py", "raise KeyboardInterrupt")
    assert aikit("check slow:guard") == (130, "", "")


def test_a_diagram_is_alone_on_the_output_or_in_the_format_that_its_name_says(aikit):
    code, out, _ = aikit("diagram game:guard")
    game = sys.modules["game"]
    assert (code, out) == (0, to_mermaid(game.guard))
    assert aikit("diagram game:brain --format dot -o -")[1] == to_dot(game.brain)
    for name, text in {
        "g.mmd": out,
        "g.GV": to_dot(game.guard),
        "g.md": f"```mermaid\n{out}```\n",
    }.items():
        assert aikit(f"diagram game:guard -o {name}") == (0, "", "")
        assert Path(name).read_text(encoding="utf-8") == text
    assert '"filed"' in aikit("diagram guard.toml --catalog game:catalog")[1]


def test_a_faulty_machine_leaves_the_old_diagram(aikit):
    write("g.mmd", "old")
    code, _, err = aikit("diagram game:broken -o g.mmd")
    assert (code, "Did you mean 'Attack'?" in err, Path("g.mmd").read_text()) == (1, True, "old")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize(("name", "sign"), [("g.svg", "巡逻"), ("g.png", "PNG"), ("g.pdf", "%PDF")])
def test_a_picture_is_drawn_by_graphviz(aikit, name, sign):
    assert aikit(f"diagram game:guard -o {name}")[0] == 0
    assert sign.encode() in Path(name).read_bytes()


def test_a_picture_without_graphviz_says_what_to_install(aikit, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    code, _, err = aikit("diagram game:guard -o g.svg")
    assert (code, "needs Graphviz" in err, Path("g.svg").exists()) == (2, True, False)


def test_a_recording_becomes_its_page(aikit, recording):
    assert aikit("replay fight.rec") == (0, "fight.html\n", "")
    assert aikit("replay fight.rec -o page.html --title fight")[0] == 0
    Recording.load("fight.rec").write_replay("direct.html", title="fight")
    assert len({Path(f"{name}.html").read_bytes() for name in ("fight", "page", "direct")}) == 1


def test_a_damaged_recording_is_faulty(aikit, recording):
    Path("cut.rec").write_bytes(Path("fight.rec").read_bytes()[:-20])
    for name, message in ("cut.rec", "cut short"), ("game.py", "not an aikit recording"):
        code, _, err = aikit(f"replay {name}")
        assert (code, message in err) == (1, True)
    assert not list(Path().glob("*.html"))


@pytest.mark.parametrize("command", ["", "check", "diagram", "replay"])
def test_help_has_the_exit_codes(aikit, command):
    code, out, _ = aikit(f"{command} --help")
    assert (code, out.startswith(f"usage: aikit {command}"), "exit codes:" in out) == (
        0,
        True,
        True,
    )


def test_the_installed_script_imports_from_the_current_folder():
    script = shutil.which("aikit", path=sysconfig.get_path("scripts"))
    assert script, "install the package again: its `aikit` script is missing"
    run = subprocess.run([script, "check", "game:guard", "game:sleepy"], capture_output=True)
    assert (run.returncode, run.stdout.splitlines()[0]) == (1, b"game:guard: ok")


@pytest.mark.slow
def test_a_console_that_cannot_encode_a_name_gets_escapes_and_a_pipe_gets_utf8():
    def run(*arguments):
        environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
        return subprocess.run([*PYTHON_M, *arguments], capture_output=True, env=environment)

    checked = run("check", "game:sleepy", "game:巡逻")
    assert rb"sleepy/\u5de1\u903b" in checked.stdout
    assert rb"no '\u5de1\u903b'" in checked.stderr
    assert "巡逻".encode() in run("diagram", "game:guard").stdout


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no broken pipe error for this")
@pytest.mark.parametrize("command", ["check", "diagram"])
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*PYTHON_M, command, "game:guard"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"a banner\n")


def test_schema_has_the_catalogs_names_and_replaces_only_a_schema(capsys):
    assert main(["schema"]) == 0 and "Patrol" not in json.dumps(json.loads(capsys.readouterr().out))
    for _ in range(2):
        assert main(["schema", "--catalog", "game:catalog", "-o", "machine.schema.json"]) == 0
    assert "Patrol" in Path("machine.schema.json").read_text()
    write("guard.json", '{"states": "Patrol"}')
    assert main(["schema", "-o", "guard.json"]) == main(["schema", "-o", "guard.toml"]) == 2
    assert Path("guard.json").read_text() == '{"states": "Patrol"}'
