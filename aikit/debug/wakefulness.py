"""`why_awake`: what keeps a brain from sleeping."""

from typing import Any

from aikit.engine.tooling import Brain, reasons_to_be_awake
from aikit.errors import WrongTypeError
from aikit.states import label


def why_awake(brain: Brain[Any]) -> str | None:
    """Return what keeps a world from skipping this brain's ticks, with the fix; or None.

    The text has a line for each state, rule or field that is in the way. With None, the brain is
    asleep or stopped, or falls asleep after its next tick that changes nothing. One that has been
    disturbed again and again waits up to 128 ticks first. Only `World.tick` puts a brain to sleep,
    and not in a shuffled world.

    >>> from aikit import StateMachine, state
    >>> from aikit.debug import why_awake
    >>> cat = StateMachine("cat", state("purr", update=lambda ctx, dt: None))
    >>> print(why_awake(cat.start(None)))
    cat/purr: it has an `update`. Wait with a timer, an event or a key instead.
    """
    if not isinstance(brain, Brain):
        raise WrongTypeError(f"why_awake({label(brain)}): give a brain, such as world['name'].")
    return ("\n".join(reasons_to_be_awake(brain)) or None) if brain.running else None
