"""The random stream that each brain of a seeded world gets."""

from collections.abc import Container
from typing import Any

from attrs import Factory, define

from aikit.common.streams import stream_for
from aikit.engine.brain.api import Brain, stream_of
from aikit.engine.brain.lifecycle import request, stop


@define
class Lives:
    """Gives out streams, each from the seed, the name, and how many brains had that name before."""

    seed: int | None
    used: dict[str, int] = Factory(dict)  # for each name, how many of its streams are used up

    def stream(self, name: str) -> int | None:
        """Return the stream of the next brain with this name, or None without a seed."""
        return None if self.seed is None else stream_for(self.seed, name, self.used.get(name, 0))

    def retire(self, brain: Brain[Any], living: Container[str]) -> None:
        """Stop a brain that has left its world, which now has the names `living`."""
        # The next life is counted first, as an exit hook may respawn the name. One that drew
        # nothing need not be remembered, which keeps a stream of bullets from piling up here.
        name, unused = brain.name, self.stream(brain.name)
        if unused is not None:
            self.used[name] = self.used.get(name, 0) + 1

        def leave() -> None:
            try:
                if brain.running:
                    stop(brain)
            finally:
                if unused is not None and stream_of(brain) == unused and name not in living:
                    self.used[name] -= 1
                    if not self.used[name]:
                        del self.used[name]

        # A brain that despawns itself stops once it is no longer busy, and may draw until then.
        if brain.running:
            request(brain, "stop", None, leave)
        else:
            leave()
