"""The replay page shows what was so at the chosen moment, or says that it does not know."""

from functools import partial

import pytest
from attrs import define, make_class

from aikit import Parallel, StateMachine, Tokens, World, after, bind, state, value
from aikit.blackboard import Key
from aikit.debug import Recorder, Recording
from aikit.saves import restore, save
from aikit.tasks import sequence, wait
from tests.debug.pages.browsing import SAMPLES
from tests.debug.scenario import play, raid
from tests.support import Probe

pytestmark = pytest.mark.slow
SEEN = Key("seen", str | None, default=None)
POOL = Key("pool", Tokens)
LOOT = Key("loot", list)


@define
class Guard:
    seen: str | None = None
    pool: Tokens | None = None


def test_an_object_that_changes_in_place_is_shown_as_it_was_in_that_tick(show):
    m = StateMachine("m", "Wait", "Attack")
    m.go("Wait", to="Attack", when=after(3))
    m.limit("Attack", lambda ctx: ctx.pool)
    world = World()
    world.board.declare(POOL)
    world.board[POOL] = Tokens(1)
    for name in ("ana", "bo"):
        world.spawn(name, m, bind(Guard, world.board))
    recorder = Recorder(world)
    for _ in range(5):
        world.tick(1)

    replay = show(recorder, "#agent=bo&tick=4").at(1, 4)
    assert replay.texts(".reason") == ["no token is free for Attack (held by ana)"]
    assert replay.texts(".entry .value > *") == ["<Tokens: 0 of 1 free>", "read as this tick began"]
    assert replay.press("ArrowLeft").at(1, 3).texts(".entry .piece") == [
        "<Tokens: 1 of 1 free> → <Tokens: 0 of 1 free>"
    ]


def test_an_object_that_was_not_read_in_that_tick_says_when_it_was(show):
    world = World()
    for number in range(300):
        board = world.board.child(str(number), keys=[LOOT, SEEN])
        board[LOOT] = []
    world.spawn("ana", StateMachine("m", "A"), bind(Guard, board))
    recorder = Recorder(world)
    for _ in range(12):
        world.tick(1)
        board[LOOT].append(world.ticks)
    replay = show(recorder, "#tick=8").at(0, 8)
    assert replay.texts(".read.late") == ["read at tick 4"]
    assert "".join(replay.texts(".entry .piece")) == "[1, 2, 3, 4]"


def test_version_1_does_not_claim_to_know_what_an_agent_found(show):
    replay = show(Recording.load(SAMPLES / "version1.aikit"), "#tick=5").at(0, 5)
    assert replay.texts("#boards-when") == ["at the end of this tick"]
    assert replay.texts(".note[data-kind=write] .text") == ["seen = (0, 0), by ana"]


def test_the_board_is_what_the_chosen_agent_found_and_every_write_is_listed(show):
    def sees_at(tick, what):
        def update(ctx, dt):
            if world.ticks == tick:
                ctx.seen = what

        return StateMachine("watcher", state("Watch", update=update))

    listener = StateMachine("listener", "Patrol", "Chase")
    listener.go("Patrol", to="Chase", when=value(Guard, "seen").ne(None))
    world = World()
    squad = world.board.child("red", keys=[SEEN])
    for name, m in (("cy", listener), ("di", sees_at(2, "gate")), ("ed", sees_at(1, "well"))):
        world.spawn(name, m, bind(Guard, squad))
    recorder = Recorder(world)
    for _ in range(3):
        world.tick(1)

    replay = show(recorder, "#agent=cy&tick=2").at(0, 2)
    assert replay.texts(".entry > *") == ["seen", "'well'", "age 1, by ed", "then 'gate', by di"]
    assert replay.texts(".note .text") == [
        "go Patrol -> Chase (seen != None)",
        "seen = 'gate', by di",
    ]
    replay.press("ArrowDown", "ArrowDown").at(2, 2)
    assert replay.texts(".entry > *") == ["seen", "'gate'", "age 0, by di"]
    assert replay.texts("#boards-when") == ["as ed found it"]


def test_a_write_to_a_board_that_the_agent_is_not_bound_to_is_listed(show):
    world = World()
    red, blue = (world.board.child(name, keys=[SEEN]) for name in ("red", "blue"))
    spy = StateMachine("spy", state("Tell", update=lambda ctx, dt: blue.__setitem__(SEEN, "psst")))
    world.spawn("ana", spy, bind(Guard, red))
    recorder = Recorder(world)
    world.tick(1)
    assert show(recorder).at(0, 1).texts(".note .text") == ["seen = 'psst', by ana"]


def reloaded_game():
    """Ticks 0 to 9, a restore of 3, and 4 to 9 again, in which ana climbs only the first time."""
    m = StateMachine("m", "Low", "High")
    m.go("Low", to="High", when=value(Probe, "x") > 5)
    world = World()
    brain, recorder = world.spawn("ana", m, Probe()), Recorder(world)
    saves = {}
    for brain.ctx.x in range(1, 10):
        world.tick(1)
        saves[world.ticks] = save(world)
    restore(world, saves[3])
    brain.ctx.x = 0
    for _ in range(6):
        world.tick(1)
    return recorder


@pytest.mark.parametrize(
    ("frame", "place", "count"), [(7, "High", "1 of 2"), (14, "Low", "2 of 2")]
)
def test_an_address_names_one_moment_though_its_tick_was_played_twice(show, frame, place, count):
    replay = show(reloaded_game()).at(0, 1)
    replay.page.fill("#scrubber", str(frame))
    replay.page.wait_for_url(f"**#agent=ana&tick=7&frame={frame}")
    replay.page.reload()
    assert replay.at(0, frame).texts(".state, #again") == [count, place]
    assert replay.page.is_hidden("#notice")
    replay.page.click("#again")
    replay.at(0, 21 - frame)


def test_a_typed_tick_is_the_nearest_of_its_kind(show):
    replay = show(reloaded_game(), "#tick=9&frame=16").at(0, 16)
    replay.page.fill("#tick", "6")
    replay.press("Enter").at(0, 13)
    replay.page.fill("#tick", "77")
    replay.press("Enter").wait_for_text(
        "#notice", 'There is no tick "77". The recording has ticks 0 to 9.'
    )


def test_no_tick_from_before_a_restore_is_named_as_when_a_state_began(show):
    replay = show(reloaded_game(), "#tick=8&frame=8").at(0, 8)
    assert replay.texts("#since") == ["since tick 6"]
    assert replay.press("End").at(0, 16).texts("#since") == ["since the restore"]


def test_a_bad_address_says_so_and_is_left_as_it_was_typed(show):
    replay = show(reloaded_game()).at(0, 1)
    for address, notice in {
        "agent=anna": 'No agent is called "anna".',
        "tick=10": 'There is no tick "10". The recording has ticks 0 to 9.',
        "tick=x": 'There is no tick "x". The recording has ticks 0 to 9.',
        "tick=7": "Tick 7 is here 2 times, and this is the first.",
        "tick=2&frame=13": 'Frame "13" is not one of tick 2.',
        "frame=99": 'There is no frame "99".',
        "why=Hihg": 'No state has the path "Hihg".',
        "tik=2": 'The address has "tik", which is not one of agent, tick, frame, why and view.',
    }.items():
        replay.page.evaluate("address => location.hash = address", address)
        replay.wait_for_text("#notice", notice)
    assert replay.page.url.endswith("#tik=2")
    replay.press("ArrowRight").page.wait_for_url("**#agent=ana&tick=2")
    assert replay.page.is_hidden("#notice")


def test_an_object_is_shown_to_its_last_field_and_wraps_only_between_numbers(show):
    names = [f"padding_{number}" for number in range(12)]
    Body = make_class("Body", [*names, "nerve"])
    m = StateMachine("m", "Patrol", "Flee")
    m.go("Patrol", to="Flee", when=value(object, "body.nerve") < 0)
    world = World()
    world.board[Key("body", Body)] = body = Body(*[1000 / 7] * 12, nerve=0.123456789)
    world.spawn("ana", m, make_class("Context", ["body"])(body))
    recorder = Recorder(world)
    world.tick(1)
    replay = show(recorder).at(0, 1)
    replay.page.set_viewport_size({"width": 800, "height": 720})
    assert replay.texts(".piece.used") == ["nerve=0.12346)"]
    assert "nerve=0.123456789" in replay.page.get_attribute(".entry .value", "title")
    heights = replay.page.locator(".piece").evaluate_all("all => all.map(x => x.offsetHeight)")
    assert (len(heights), len(set(heights))) == (13, 1)
    assert replay.box(".entry .value")["height"] > 3 * heights[0]


def test_each_suspended_state_has_a_strip_and_the_legend_says_what_that_is(show):
    brain = StateMachine("m", "A", "B", "C").start(None)
    recorder = Recorder(brain)
    for name in "BC":
        brain.tick(1)
        brain.push(name)
    brain.tick(1)
    replay = show(recorder).at(0, 1)
    seen = [replay.lane_colour(0, 0.9, depth / 28) for depth in (14, 20, 24)]
    assert seen == [replay.colours()[name] for name in "CBA"]
    assert replay.texts(".sign") == ["suspended, below"]


@pytest.mark.parametrize(
    "recording",
    [raid, *(partial(Recording.load, SAMPLES / f"version{n}.aikit") for n in (2, 3))],
    ids=["fresh", "version 2", "version 3"],
)
def test_tasks_show_their_step_its_time_their_scores_claims_kept_events_and_failures(
    show, recording
):
    def tasks():
        script = "all => all.map(line => [...line.children].map(x => x.textContent).join(' '))"
        return replay.page.locator(".task").evaluate_all(script)

    replay = show(recording(), "#agent=ana&tick=2&frame=2&view=chart").at(0, 2)
    assert tasks() == [
        "windup for 0.75 0.25 left",
        "fight loop · choice by score · scored at tick 1",
        "✓ slam scores 3",
        "· leap scores 1",
        "slam sequence, step 1 of 2",
    ]
    assert replay.texts(".box .live:not(:empty)") == ["0.25 left"]
    replay.press("ArrowRight", "ArrowRight").at(0, 4)
    assert tasks()[4:6] == ["recover keeps 'ready'", "stagger keeps 'alarm'"]
    replay.press("ArrowRight").at(0, 5)
    assert tasks()[:2] == ["walk until distance < 1, timeout 9 9 left", "errand holds 'vault'"]
    assert replay.press("ArrowRight").at(0, 6).texts(".term")[-1] == "✗distance < 1 (distance is 3)"
    replay.press("ArrowRight").at(0, 7)
    assert "errand failed at errand/pick_lock: the pick broke" in tasks()
    assert (
        replay.texts("#stack .quiet")[0] == replay.texts("[data-path=errand] .live")[0] == "failed"
    )
    assert replay.texts(".entry .piece")[:1] == ["[7 → 8]"]

    replay.press("Home", "ArrowRight", "ArrowDown").at(1, 1)
    replay.page.click("[data-path='fight/slam/recover']")
    replay.wait_for_text("#answer", "bo was in fight, not fight/slam/recover.")
    assert replay.texts(".term")[1:3] == [
        "✗slam is out, as its `when` does not hold",
        "✗distance < 4 (distance is 6)",
    ]


def test_a_task_that_has_no_step_is_not_shown_as_stopped(show):
    brain = sequence("job", wait(1)).start(None)
    recorder = Recorder(brain)
    brain.tick(1)
    assert show(recorder).at(0, 1).texts("#stack") == ["jobsucceeded"]


def statuses(replay):
    script = "all => all.map(box => [box.dataset.path, box.dataset.status])"
    return dict(replay.page.locator(".box").evaluate_all(script))


def test_the_chart_is_nested_boxes_with_the_awake_and_suspended_states_lit(show):
    replay = show(play(), "#agent=ana&tick=5").at(0, 5)
    replay.press("c").page.wait_for_selector("#chart")
    assert statuses(replay) == {
        "Patrol": "suspended",
        "combat": "awake",
        "combat/Chase": "inactive",
        "combat/Attack": "awake",
    }
    assert replay.texts("[data-path=combat] .box .name") == ["Chase", "Attack"]
    lit = replay.page.locator("[data-path='combat/Attack']")
    colour = lit.evaluate("box => getComputedStyle(box).backgroundColor")
    assert colour == replay.colours()["combat/Attack"]
    lit.click()
    replay.wait_for_text("#answer", "ana entered combat/Attack.")
    assert statuses(replay.press("Home").at(0, 0))["Patrol"] == "awake"


def test_the_chart_marks_regions_and_final_states_and_keeps_a_huge_machine_short(show):
    ring = StateMachine("ring", *[f"s{number}" for number in range(1000)])
    brain = Parallel("m", ring, StateMachine("job", "Work", "End", final=["End"])).start(None)
    brain.go("s777")
    replay = show(Recorder(brain)).at(0, 0)
    found = statuses(replay)
    assert [path for path in found if found[path] == "awake"] == [
        *("ring", "ring/s777", "job", "job/Work")
    ]
    assert len(found) < 50 and replay.texts("#chart .quiet") == ["959 more", "final"]
