from typing import Annotated, Any

import pytest
from attrs import define, field

from aikit import DefinitionError, MissingError
from aikit.blackboard import Blackboard, Key
from aikit.services import ServiceLocator
from aikit.testing import PROVIDERS
from tests.testing.cast import Body, Guard, Mood

SEEN = Key("last_seen", str | None, default=None)


class Grid:
    def route(self):
        return 3


@define
class Scout:
    _pace: float = 1.0
    seen: Annotated[str | None, SEEN] = None
    level: int = field(default=1, converter=int)
    note: Any = ""


@pytest.fixture(params=PROVIDERS)
def make(request):
    return request.param


@pytest.mark.parametrize("order", [None, "", "hold"])
def test_each_provider_gives_the_same_context(make, order):
    body, nav = Body(0, 9), Grid()
    ctx = make(Guard, body=body, nav=nav, distance=2, order=order)
    assert ctx == Guard(body, nav, 2, Mood.CALM, order)
    assert ctx.body is body


@pytest.mark.parametrize("values", [{}, {"pace": 0.0, "seen": "gate"}, {"level": "3", "note": []}])
def test_private_annotated_converted_and_untyped_fields_are_filled(make, values):
    assert make(Scout, **values) == Scout(**values)


def test_mistakes_are_refused_alike(make):
    with pytest.raises(DefinitionError, match="Did you mean 'pace'"):
        make(Scout, pase=1.0)
    with pytest.raises(DefinitionError, match="pace: got 'fast'"):
        make(Scout, pace="fast")
    with pytest.raises(MissingError, match="nav"):
        make(Guard, body=Body(1, 1), distance=1.0)


@pytest.mark.parametrize(("index", "provider"), [(1, ServiceLocator), (2, Blackboard)])
def test_the_values_really_pass_through_the_provider(monkeypatch, index, provider):
    asked, provide = [], provider.provide
    monkeypatch.setattr(provider, "provide", lambda *a: asked.append(a[1]) or provide(*a))
    PROVIDERS[index](Scout, pace=2.0)
    assert "pace" in asked
    assert [make.__name__ for make in PROVIDERS] == ["constructor", "locator", "blackboard"]


class Plain:
    def __init__(self, body: Body, note, pace: float = 1.0):
        self.body, self.note, self.pace = body, note, pace


def test_a_class_that_bind_cannot_build_is_made_too(make):
    body = Body(1, 1)
    assert vars(make(Plain, body=body, note="x")) == {"body": body, "note": "x", "pace": 1.0}
