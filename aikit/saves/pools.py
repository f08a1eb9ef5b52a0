"""Putting brains into their saved states, with the tokens that those states hold."""

from collections import Counter
from collections.abc import Iterator, Sequence

from aikit.engine.checks import pools_of
from aikit.engine.core import Core
from aikit.engine.snapshot import Snapshot, install
from aikit.saves.brains import chart_in
from aikit.saves.places import SaveError
from aikit.tokens import Holder, Tokens

Plan = Sequence[tuple[Core, Snapshot]]


def claim_tokens(plan: Plan) -> None:
    """Note its pools in each snapshot, or raise if one is short. What the brains hold is free."""
    wanted: Counter[Tokens] = Counter()
    wanted.subtract(pool for brain, _ in plan for pool, _ in _held(brain))
    for brain, snapshot in plan:
        for active in snapshot.active:
            node = chart_in(brain).nodes[active.path]
            active.tokens = pools_of(brain, node)
            for pool in active.tokens:
                wanted[pool] += 1
                if wanted[pool] > pool.free - pool._promised:
                    restored = {brain._name for brain, _ in plan}
                    others = sorted({repr(n) for n, _ in pool._holders if n not in restored})
                    fix = (
                        f"Stop {', '.join(others)} first, or restore them together as a world."
                        if others
                        else "Raise its capacity."
                    )
                    raise SaveError(
                        f"brain {brain._name!r} was saved in {node.full_path!r}, which needs a "
                        f"token, and its pool of {pool.capacity} has none left. {fix}"
                    )


def carry_out(plan: Plan) -> None:
    """This cannot fail, and runs no hook. Each brain stays on its runtime, recorded or not."""
    for brain, _ in plan:
        for pool, holder in _held(brain):
            pool._release(holder)
    for brain, snapshot in plan:
        install(brain, brain._config.runtime, snapshot)
        for pool, holder in _held(brain):
            pool._take(holder)


def _held(brain: Core) -> Iterator[tuple[Tokens, Holder]]:
    for node, pools in brain._memory.tokens.items() if brain._memory else ():
        for pool in pools:
            yield pool, (brain._name, node.path)
