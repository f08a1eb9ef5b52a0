"""The cache in front of the driver changes nothing, also for a form that it knows nothing of."""

import pytest

from aikit.chart.definition import Declaration
from aikit.engine.core import context_of
from aikit.engine.tasks.forms import NEW_ROUND, SUCCEED, Ends, Form
from aikit.engine.tasks.timing import next_beat, time_left_in_tick
from aikit.tasks import Task, call, invert, loop, sequence, wait
from aikit.tasks.loops import LoopForm
from aikit.tasks.task import wrapping


def run(task, *dts):
    brain = task.start([])
    for dt in dts:
        brain.tick(dt)
    assert brain.time == sum(dts)
    return brain


class Timed(Form):
    name = "timed"
    wraps = True

    def place(self, reader):
        reader.add_timer("length", 4.0)

    def write(self, lane, stage, part):
        lane.watch_timer(stage)

    def length(self, brain, stage):
        return 4.0


class Heartbeat(Timed):
    def ends_at_timer(self):
        return False

    def time_up(self, brain, stage):
        context_of(brain).append(brain.time)
        next_beat(brain, stage, stage.timers["length"])


class Counting(Timed):
    def write(self, lane, stage, part):
        lane.watch_timer(stage)
        lane.poll(stage)

    def poll(self, brain, stage, dt):
        context_of(brain).append(dt)
        return False

    def time_up(self, brain, stage):
        return Ends(SUCCEED)


class Measuring(Form):
    name = "measuring"
    wraps = True

    def has_entry_work(self):
        return True

    def open(self, brain, stage):
        context_of(brain).append(time_left_in_tick(brain, stage))


@pytest.mark.parametrize(
    ("form", "noted"), [(Heartbeat, [5, 9, 13]), (Counting, [2, 2]), (Measuring, [2])]
)
def test_a_new_form_gets_every_call_and_its_brain_loses_no_time(form, noted):
    task = sequence("s", wait(1), Task(wrapping("idle", form())), wait(99))
    assert run(task, 3, 11).ctx == noted


def test_a_form_with_a_question_and_its_own_beginning_gets_to_begin():
    class Announced(Form):
        name = "announced"

        def question(self, stage):
            return lambda ctx: ctx.append("asked")

        def begin(self, brain, stage):
            context_of(brain).append("begun")
            return super().begin(brain, stage)

    task = sequence("s", wait(1), Task(Declaration("ask", Announced(), ())), wait(99))
    assert run(task, 2).ctx == ["begun", "asked"]


def test_a_subclass_of_a_cached_form_is_asked_each_time():
    class Twice(LoopForm):
        def after(self, brain, stage, inner, succeeded):
            return NEW_ROUND if len(context_of(brain)) < 2 else None

    work = sequence("work", wait(1), call(lambda ctx: ctx.append("round")))
    assert run(Task(wrapping(work, Twice())), 1, 1, 1, 1).ctx == ["round", "round"]


def test_the_common_forms_need_no_agenda(monkeypatch):
    note = call(lambda ctx: ctx.append("called"))
    task = loop(sequence("s", wait(1), invert(invert(note)), wait(1)))
    monkeypatch.setattr("aikit.engine.tasks.timing.Agenda", None)
    assert run(task, 1, 1, 1).ctx == ["called", "called"]
