"""Finding the brain that is running a hook, which is given only the context.

The engine keeps no note of the running brain, as every tick would pay for that. The brain is on the
call stack all the same, so the rare hook that needs it looks there.
"""

import sys
from types import FrameType

from aikit.engine.brain.links import attach, holder_of, me_in
from aikit.engine.brain.me import Dice, Me
from aikit.engine.core import Core


def running_dice(ctx: object) -> Dice | None:
    """Return the random numbers of the brain that is running a hook on `ctx`, or None."""
    me = me_in(ctx)
    if not isinstance(me, Me) or holder_of(me) is None:
        brain = _on_the_stack(ctx)
        if brain is None:
            return None
        attach(me := Me(), brain)
    return me.random


def _on_the_stack(ctx: object) -> Core | None:
    """Find the brain on the call stack. The engine's callers of hooks all name it `brain`."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        # Generated code belongs to no module.
        module = frame.f_globals.get("__name__", "aikit.engine")
        if module.startswith("aikit.engine"):
            brain = frame.f_locals.get("brain")
            if isinstance(brain, Core) and brain._ctx is ctx:
                return brain
        frame = frame.f_back
    return None
