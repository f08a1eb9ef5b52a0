"""The page's "why not" is Python's, word for word."""

import re
from base64 import b64encode
from random import Random

import pytest

from aikit import StateMachine, World
from aikit.debug import Recorder
from aikit.debug.replay.export import export
from aikit.debug.replay.page import packed
from aikit.tasks import choice, loop, option, wait
from tests.debug.scenario import corridor, play, raid
from tests.model import build
from tests.model.maker import Switches
from tests.model.strategies import CASE_BYTES, decode
from tests.support import Probe

pytestmark = [pytest.mark.slow, build.QUIET]

# It gives what the page would show for each question, in the form in which Python prints it.
ANSWERS = """async ([data, questions]) => {
    const block = Object.assign(document.createElement("p"), { id: "other", textContent: data });
    document.body.append(block);
    const recording = new Recording(await FileSource.unpack("other"));
    block.remove();
    return Promise.all(questions.map(async ([name, frame, target]) => {
        const activity = await recording.activityAt(name, frame);
        const chart = recording.charts[activity.after.chart];
        const { summary, verdicts } = whyNot(name, activity, chart, target);
        const lines = verdicts.flatMap(({ title, how, status, reason, terms }) => [
            `${status} ${title}${how && ` (${how})`}: ${plainText(reason)}`,
            ...terms.map(({ depth, holds, text }) => `${depth} ${holds} ${plainText(text)}`),
        ]);
        return [summary, ...lines];
    }));
}"""


def terms_of(term, depth=0):
    yield f"{depth} {({True: 'true', False: 'false', None: 'null'})[term.holds]} {term.text}"
    for child in term.children:
        yield from terms_of(child, depth + 1)


def lines_of(report):
    yield report.summary.partition(", ")[2]
    for verdict in report.verdicts:
        yield f"{verdict.status} {verdict.rule}: {verdict.reason}"
        yield from terms_of(verdict.condition) if verdict.condition else ()


def rounded(lines):
    """The two languages write the same number differently, as in 1.0 and 1."""
    number = r"\d+\.\d+(e-?\d+)?"
    return [re.sub(number, lambda found: f"{float(found[0]):.5g}", line) for line in lines]


def compare(page, recorder):
    """Returns Python's answers, about each agent, state and tick that has just one frame."""
    document = export(recorder._capture)
    ticks, states = document["ticks"], {}
    for agent in document["agents"]:
        stack = document["stacks"][agent["lane"]["stacks"][0]]
        states[agent["name"]] = document["charts"][stack["chart"]]["states"]
    frames = [frame for frame, tick in enumerate(ticks) if ticks.count(tick) == 1]
    questions = [(name, f, path) for name in states for f in frames for path in states[name]]
    shown = page.evaluate(ANSWERS, [b64encode(packed(document)).decode(), questions])
    reports = [recorder.why_not(name, path, tick=ticks[f]) for name, f, path in questions]
    for question, lines, report in zip(questions, shown, reports, strict=True):
        if report.target == question[2]:
            assert rounded(lines) == rounded(lines_of(report)), question
    return reports


@pytest.mark.parametrize("has_tasks", [False, True])
def test_the_page_answers_as_python_does_on_generated_machines(show, has_tasks):
    page, statuses = show(play()).at(0, 1).page, set()
    for seed in range(12):
        case = decode(
            Random(seed).randbytes(CASE_BYTES), Switches(True, True, True, has_tasks, True)
        )
        brain, _ = build.start(case.chart)
        if brain is not None:
            recorder = Recorder(brain)
            for step in case.script[:14]:
                build.apply(case.chart, brain, step)
            statuses |= {v.status for each in compare(page, recorder) for v in each.verdicts}
    assert statuses >= {"fires", "false", "outranked", "waiting", "suspended", "inactive"}


def test_the_page_answers_as_python_does_on_timers_failures_and_missed_events(show):
    m = StateMachine("m", "cook", "away", "serve")
    m.go("cook", to="serve", on="ready")
    brain = m.start(None)
    recorder = Recorder(brain)
    for act in (lambda: brain.push("away"), lambda: brain.send("ready"), brain.pop, lambda: None):
        brain.tick(1)
        act()
    page = show(play()).at(0, 1).page
    told = "".join(
        str(each) for game in (recorder, raid(), corridor()) for each in compare(page, game)
    )
    for words in ("it missed", " left)", "scored at tick", "pick broke", "(through", "is refused"):
        assert words in told


def fight(**options):
    moves = choice("fight", option(wait(1, name="slam"), 3), wait(1, name="glare"), **options)
    world = World(seed=1)
    world.spawn("boss", loop(moves), Probe())
    recorder = Recorder(world)
    for _ in range(30):
        world.tick(0.75)
    return recorder


def test_an_option_that_has_just_ended_says_why_it_was_not_picked_again(show):
    replay = show(fight(no_repeat=1), "#tick=2&why=slam").at(0, 2)
    assert replay.texts("#answer") == ["boss was in slam already, and left it."]
    assert replay.texts(".reason") == ["slam scores 3, but no_repeat bars it"]
    assert replay.lane_colour(0, 2.5 / 31, 0.05) == "rgb(255, 95, 210)"  # the mark for held back


def test_a_choice_by_weight_says_that_it_was_a_draw_and_gives_the_odds(show):
    recorder = fight(by="weight")
    tick = next(n for n in recorder.ticks if recorder.why_not("boss", "glare", tick=n).enters)
    replay = show(recorder, f"#tick={tick}&why=slam").at(0, tick)
    assert replay.texts(".reason") == ["slam has weight 3, for odds of 75%; the draw gave glare"]
