"""What diagrams say, where no drawing tool is needed to tell."""

import re
from enum import Enum
from functools import partial

import pytest
from IPython.core.formatters import DisplayFormatter

from aikit import (
    ANY,
    Brain,
    DefinitionError,
    Parallel,
    State,
    StateMachine,
    history,
    named,
    state,
)
from aikit.debug import to_dot, to_mermaid
from tests.debug.castle import Knight, Noise, castle
from tests.support import Probe, fail, flag, states

both_formats = pytest.mark.parametrize("write", [to_mermaid, to_dot])


def mermaid_arrows(subject):
    """Each arrow as "tail link caption head", with the shapes' text in place of their ids."""
    text = re.sub(r"#(\d+);", lambda code: chr(int(code[1])), to_mermaid(subject))
    names = {id: name.strip() or "." for id, name in re.findall(r'(n\d+)[\[({]+"([^"<]*)', text)}
    arrows = re.findall(r'(n\d+) ([-=.>]+)(?:\|"(.*)"\|)? (n\d+)', text)
    return [
        " ".join(filter(None, [names[tail], link, caption.replace("<br>", "; "), names[head]]))
        for tail, link, caption, head in arrows
    ]


def dot_arrows(subject):
    """Each arrow as "tail > head", as it is seen: between boxes, and the right way round."""
    text = to_dot(subject)
    names = dict(re.findall(r'(?<!> )(n\d+) (?:{\s*graph )?\[label="([^"\\]*)', text))
    arrows = []
    for tail, head, rest in re.findall(r"(n\d+) -> (n\d+)(.*)", text):
        cuts = dict(re.findall(r"l(tail|head)=cluster_(n\d+)", rest))
        ends = [names[cuts.get("tail", tail)] or ".", names[cuts.get("head", head)] or "."]
        arrows.append(" > ".join(ends[::-1] if "dir=back" in rest else ends))
    return arrows


def test_mermaid_joins_neighbours_and_names_the_ends_that_lie_deeper():
    assert mermaid_arrows(castle()) == [
        ". --> duty",
        "duty ==> push on Noise where loud; [hp > 20]; / shout combat (parallel)",
        "combat (parallel) -.-> pop; [distance > 20] resume",
        "duty --> [done] Sleep",
        "Sleep --> on bell; to H duty",
        "Sleep --> on ambush; clear=True; to legs/Stand, arms/Shoot combat (parallel)",
        "combat (parallel) --> on blow Stunned",
        "Stunned --> [after(1)]; to H* combat (parallel)",
        "ANY --> die:; [hp <= 0]; priority 9, force Dead",
        ". --> Patrol",
        "H -.-> default Rest",
        "Patrol --> [after(30)] Rest",
        "Rest --> on dawn Relieved",
        ". --> Chase",
        ". --> Aim",
        "Chase --> [distance < 1.5] Stand",
        "Stand --> [distance > 2.5] Chase",
        "Aim --> [after(0.5)]; cooldown 2 Shoot",
        "Shoot --- on hit",
        "on hit --> Shoot",
        "Shoot ==> require [arrows > 0] Reload",
    ]


def test_dot_joins_the_very_ends_of_each_rule():
    assert ", ".join(dot_arrows(castle())) == (
        ". > duty, . > Patrol, . > Chase, . > Aim, duty > combat (parallel), "
        "combat (parallel) > resume, duty > Sleep, H > Rest, Sleep > H, Sleep > ., . > Stand, "
        ". > Shoot, combat (parallel) > Stunned, Stunned > H*, ANY > Dead, Patrol > Rest, "
        "Rest > Relieved, Chase > Stand, Stand > Chase, Aim > Shoot, Shoot > Shoot, Shoot > Reload"
    )


def test_a_rule_between_a_machine_and_its_contents_goes_by_way_of_its_caption():
    inner = StateMachine("inner", "a", "b")
    machine = StateMachine("m", inner)
    machine.go(inner, to="b", on="down")
    machine.go("b", to=inner, on="up")
    assert dot_arrows(machine)[2:] == [
        "inner > on down",
        "on down > b",
        "b > on up",
        "on up > inner",
    ]
    assert '"on down<br>to b"' in to_mermaid(machine)
    assert '"on up<br>from b"' in to_mermaid(machine)


def test_a_rule_into_all_regions_of_the_root_names_its_source_and_targets():
    machine = Parallel("m", StateMachine("left", "a", "b"), StateMachine("right", "c", "d"))
    machine.go("a", to=("b", "d"))
    assert '"from a<br>to b, right/d"' in to_mermaid(machine)
    assert dot_arrows(machine)[2:] == ["a > .", ". > b", ". > d"]


def test_the_start_points_at_the_initial_state_however_deep():
    machine = StateMachine("m", "a", StateMachine("inner", "b", "c"), initial="inner/c")
    assert mermaid_arrows(machine) == [". --> to c inner", ". --> b"]
    assert dot_arrows(machine) == [". > c", ". > b"]


def test_each_source_has_an_arrow_and_equal_histories_share_a_mark():
    inner = StateMachine("inner", "a", "b")
    machine = StateMachine("m", inner, "c", "d")
    machine.go(["c", "d"], to=history(inner, default="b"))
    machine.go("c", to=history(inner, default="b"), on="x")
    assert dot_arrows(machine)[2:] == ["H > b", "c > H", "d > H", "c > H"]


def test_a_caption_names_events_and_functions_as_they_were_written():
    Signal = Enum("Signal", "STOP")
    machine = StateMachine("m", "a", "b")
    machine.go(ANY, to="b", on=[Noise, "bell", Signal.STOP], where=lambda c, e: 1, clear=False)
    machine.go("a", to="b", do=partial(fail, 1))
    assert mermaid_arrows(machine)[1:] == [
        "ANY --> on Noise or bell or Signal.STOP where lambda; clear=False b",
        "a --> / fail b",
    ]


@both_formats
def test_drawing_neither_freezes_a_machine_nor_runs_its_code(write):
    machine = StateMachine("m", *states("a b"))
    machine.go("a", to="b", when=fail)
    assert "[later]" not in write(machine)
    machine.go("b", to="a", when=flag("later"))
    brain = machine.start(Probe())
    assert "[later]" in write(brain)
    assert brain.ctx.take() == "enter a"


@both_formats
def test_a_machine_draws_the_same_before_and_after_it_starts(write):
    machine = castle()
    before = write(machine)
    machine.start(Knight()).send(Noise())
    assert write(machine) == before == write(castle())


@both_formats
def test_a_brain_shows_its_name_its_present_global_state_and_that_it_stopped(write):
    class Night(State):
        pass

    machine = StateMachine("m", "a", global_state=named("day", Night()))
    assert "global state: day" in write(machine)
    brain = machine.start(None, name="ana")
    assert "brain: ana" in write(brain)
    brain.set_global(state("dusk"))
    assert "global state: dusk" in write(brain)
    brain.set_global(Night)
    assert "global state: Night" in write(brain)
    assert "#fde68a" in write(brain)
    brain.stop()
    assert "stopped" in write(brain)
    assert "#fde68a" not in write(brain)


@both_formats
def test_what_cannot_be_drawn_is_refused_with_the_reason(write):
    with pytest.raises(DefinitionError, match=rf"{write.__name__}\('m'\): give a StateMachine"):
        write("m")
    machine = StateMachine("m", "Attack")
    machine.go("Attack", to="Atack")
    with pytest.raises(DefinitionError, match="Did you mean 'Attack'"):
        write(machine)


@both_formats
def test_the_deepest_machine_allowed_is_drawn(write):
    machine = StateMachine("m0", "leaf")
    for level in range(1, 100):
        machine = StateMachine(f"m{level}", machine, f"s{level}")
    machine.go("s99", to="leaf")
    assert len(set(re.findall(r'"m\d+"', write(machine.start(None))))) == 100


def displayed(thing):
    return DisplayFormatter().format(thing)[0]


def test_a_notebook_gets_the_diagram_of_a_machine_and_of_a_brain():
    machine = castle()
    for subject in machine, machine.start(Knight()):
        expected = {"text/vnd.mermaid": to_mermaid(subject), "text/plain": repr(subject)}
        assert displayed(subject) == expected


@pytest.mark.slow
def test_a_notebook_gets_the_reason_where_there_is_no_diagram():
    assert list(displayed(StateMachine("m"))) == ["text/plain"]
    assert "it has no members" in displayed(StateMachine("m"))["text/plain"]
    huge = StateMachine("m", *(f"state {number}" for number in range(5000)))
    assert displayed(huge) == {
        "text/plain": "'m' is too large for Mermaid. Use aikit.debug.to_dot."
    }


@pytest.mark.parametrize("cls", [StateMachine, StateMachine[Knight], Brain[Knight]])
def test_a_notebook_shows_the_classes_as_plain_text(cls, capsys):
    assert list(displayed(cls)) == ["text/plain"]
    assert capsys.readouterr() == ("", "")
