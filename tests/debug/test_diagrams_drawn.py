"""What the pictures show once Graphviz and Mermaid have drawn them."""

from itertools import pairwise
from random import Random

import pytest

from aikit import Parallel, StateMachine, all_of, value
from aikit.engine.tooling import chart_of
from tests.debug.castle import Knight, Noise, castle
from tests.debug.drawing import TOOLS, draw
from tests.model.build import build
from tests.model.maker import Switches
from tests.model.strategies import CASE_BYTES, decode
from tests.support import flag

pytestmark = pytest.mark.parametrize("tool", TOOLS)

ODD = [
    *("a b", "a-b", "a_b", 'a"b', "x: y", "end", "巡逻", "a  b", "🙂", "é", "a'b", "n1"),
    *("subgraph", "graph", "direction LR", "style a fill:#f00;", "classDef x:#y;", "click n1"),
    *("<b>", "<br>", "<img src=x>", "&amp;", "&#65;", "#quot;", "#35;", "ﬂ°°65¶ß", "a;b"),
    *("%% a", "%%{init: {}}%%", "-->", "a|b", "{a}", "@{ shape: rect }", "[a](b)", "![a](b)"),
    *("*a*", "**a**", "_a_", "__a__", "`a`", "~~a~~", "# a", "- a", "+ a", "1. a", "1) a", "> a"),
    *("---", "===", "[x] a", "[a]: b", "www.a.test", "a@b.test", "fa:fa-car", "$$a$$"),
    *("\\", "a\\", "a\\nb", "\\N", "\\G", "\\l", '\\"'),
]


def chain(names):
    machine = StateMachine("m", *names)
    for source, target in pairwise(names):
        machine.go(source, to=target)
    return machine


def mixtures(count):
    random = Random(1)
    pieces = [*ODD, *"_*`[]()<>#;:\"'\\&$|!.-= "]
    texts = ("".join(random.choices(pieces, k=3)).strip() for _ in range(count))
    return [text for text in dict.fromkeys(texts) if text]


@pytest.mark.slow
def test_every_feature_is_in_the_picture(tool):
    machine = castle()
    brain = machine.start(Knight(), name="ana")
    brain.send(Noise())
    plain, live = draw(tool, machine, brain)

    assert {
        *("knight", "duty", "combat (parallel)", "legs", "arms", "Dead", "H", "H*", "ANY"),
        *("resume", "default", "global state: Watch", "Shoot (needs a token)", "on hit"),
        *("push on Noise where loud [hp > 20] / shout", "pop [distance > 20]"),
        *("require [arrows > 0]", "die: [hp <= 0] priority 9, force", "[distance < 1.5]"),
    } <= set(plain.phrases)

    def outlined(picture, colour):
        return {text for text, outline in picture.shapes if outline == colour}

    assert outlined(live, "#d97706") == {"combat (parallel)", "legs", "arms", "Chase", "Aim"}
    assert outlined(live, "#3b82f6") == {"duty (suspended)", "Patrol"}
    assert outlined(plain, "#d97706") == outlined(plain, "#3b82f6") == set()


@pytest.mark.slow
def test_odd_names_of_states_and_machines_are_distinct_and_intact(tool):
    mixed = mixtures(30)
    boxes = StateMachine("m", *(StateMachine(name, "s") for name in ODD))
    of_states, of_boxes, of_mixed = draw(
        tool, StateMachine("m", *ODD), boxes, StateMachine("m", *mixed)
    )
    assert sorted(of_states.names) == sorted(["m", *ODD])
    assert sorted(of_boxes.names) == sorted(["m", *ODD, *["s"] * len(ODD)])

    def unspaced(texts):  # Mermaid may wrap a long name within a word
        return sorted(text.replace(" ", "") for text in texts)

    assert unspaced(of_mixed.names) == unspaced(["m", *mixed])


@pytest.mark.slow
def test_odd_events_conditions_and_brain_names_are_intact(tool):
    # A state's name cannot hold a slash, but all of these can.
    texts = [text for text in [*ODD, "</script>", "http://a.test/b"] if "  " not in text]
    machine = StateMachine("m", "a", "b")
    for text in texts:
        machine.go("a", to="b", on=text, when=flag(text), name=text)
    machine.go("b", to="a", when=value(Knight, "hp").eq('"</b>\n'))
    (picture,) = draw(tool, machine.start(Knight(), name="</script>"))
    expected = [f"{text}: on {text} [{text}]" for text in texts]
    expected += ["m", "a", "b", "brain: </script>", "[hp == '\"</b>\\n']"]
    assert sorted(picture.phrases) == sorted(expected)


@pytest.mark.slow
def test_what_would_be_invisible_is_spelled_out(tool):
    names = ["a", " a", "a ", " ", "a\nb", "a\\nb", "a\tb", "a\0b", "a\x85b", "a\ud800b"]
    machine = chain(names)
    machine.go("a", to=" a", when=flag("one\ntwo\x1b"))
    (picture,) = draw(tool, machine)
    assert set(picture.phrases) == {
        *("m", "a", "' a'", "'a '", "' '", r"'a\nb'", r"a\nb", r"'a\tb'", r"'a\x00b'"),
        *(r"'a\x85b'", r"'a\ud800b'", r"[one\ntwo\x1b]"),
    }


@pytest.mark.slow
def test_a_very_long_condition_is_whole(tool):
    when = all_of(*(flag(f"a_rather_long_name_{number}") for number in range(800)))
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", when=when)
    (picture,) = draw(tool, machine)
    assert f"[{when}]" in picture.phrases


@pytest.mark.slow
def test_arrows_between_boxes_are_drawn_deep_down(tool):
    left, right = StateMachine("left", "a"), StateMachine("right", "b")
    machine = Parallel("m0", left, right)
    machine.go(left, to=right, on="across")
    for level in range(1, 9):
        # Every other box has no arrow at all.
        machine = StateMachine(f"m{level}", *["idle"] * (level % 2), machine)
    (picture,) = draw(tool, machine)
    assert {"m0 (parallel)", "left", "right", "a", "b", "on across"} <= set(picture.phrases)
    assert picture.arrows == 11


@pytest.mark.slow
def test_generated_machines_are_drawn_with_every_state_and_rule(tool):
    random, switches = Random(6), Switches(False, False, False)
    count = 60 if tool == "graphviz" else 12
    machines = [build(decode(random.randbytes(CASE_BYTES), switches).chart) for _ in range(count)]
    for machine, picture in zip(machines, draw(tool, *machines), strict=True):
        chart = chart_of(machine)
        drawn = [text.split()[0] for text in picture.names]
        assert [node.name for node in chart.nodes.values() if node.name not in drawn] == []
        moves = [m for rule in chart.rules.values() for m in rule.moves if not m.releases]
        assert picture.arrows >= len(moves)
        for rule in (move.rule for move in moves if not move.rule.requirement):
            assert rule.when is None or f"[{rule.when}]" in " ".join(picture.phrases)
