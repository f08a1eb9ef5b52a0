from collections.abc import Mapping
from typing import Annotated

import pytest
from attrs import define

from aikit import DefinitionError, StateMachine
from aikit.blackboard import Blackboard, FactMap, Facts, shared
from aikit.crowd import Crowd

THREATS = Facts("threats", str, int)


@define
class Sharing:
    board: Blackboard
    threats = shared(THREATS)


@define
class Typed:
    threats: FactMap[str, int]


@define
class Marked:
    known: Annotated[Mapping[str, int], THREATS]


@define
class Loose:
    threats: Mapping[str, int]


@pytest.mark.parametrize(
    ("context", "keywords"),
    [
        (Sharing, {}),
        (Typed, {}),
        (Marked, {}),
        (Loose, {"squad_keys": [THREATS]}),
        (Loose, {"threats": Blackboard()[THREATS]}),
    ],
)
def test_a_crowd_refuses_facts(context, keywords):
    with pytest.raises(DefinitionError, match=r"a crowd cannot hold Facts.*in a World"):
        Crowd(StateMachine("m", "idle"), context, **keywords)
