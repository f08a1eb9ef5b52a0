"""How a state reaches its own agent."""

from __future__ import annotations

import operator
from collections.abc import Iterable, MutableSequence, Sequence
from math import cos, inf, log, sqrt, tau
from typing import TYPE_CHECKING, Any, TypeVar

from aikit.engine.brain.links import BrainLink, holder_of
from aikit.engine.core import memory
from aikit.engine.timers import draw
from aikit.errors import DefinitionError, MissingError, UsageError, WrongTypeError
from aikit.pool import Pool, item_of
from aikit.states import State, label

if TYPE_CHECKING:
    from aikit.engine.brain.api import Brain

S = TypeVar("S", bound=State[Any])
T = TypeVar("T")


class Me(BrainLink):
    """Lets a state reach its own agent. Give the context one field of this type.

    `start` attaches it, and `bind` fills the field by itself. It holds the brain weakly, so the
    two form no cycle. Before it is attached, its members raise `UsageError`.

    >>> from attrs import define, field
    >>> from aikit import StateMachine, state
    >>> @define
    ... class Bard:
    ...     me: Me = field(factory=Me)
    >>> greet = state("greet", enter=lambda ctx: print("I am", ctx.me.name))
    >>> brain = StateMachine("bard", greet).start(Bard(), name="Orla")
    I am Orla
    """

    __slots__ = ()

    @property
    def brain(self) -> Brain[Any]:
        """The brain that runs on this context."""
        brain: Brain[Any] | None = holder_of(self)
        if brain is None:
            raise UsageError(
                "this Me has no brain. Keep it in a field of the context itself, start a machine "
                "on that, and keep the brain that start() returns. An assertion on conditions "
                "starts none, so test one that reads Me with assert_always or assert_reachable."
            )
        return brain

    @property
    def name(self) -> str:
        """The brain's name."""
        return self.brain.name

    @property
    def id(self) -> int:
        """The agent's id in a crowd, which is the number that its brain is named by.

        It raises `UsageError` if the name is not a number, such as "7".
        """
        name = self.name
        if not (name.isascii() and name.isdigit()):
            raise UsageError(
                f"me.id is the brain's name as a number, and this one is called {name!r}. Use "
                "me.name, or name the brains by numbers, as in world.spawn(str(id), ...)."
            )
        return int(name)

    @property
    def time(self) -> float:
        """The time on the brain's own clock, which was at 0 when it was started or spawned."""
        return self.brain.time

    @property
    def random(self) -> Dice:
        """The brain's own random numbers, which seeds and saves make repeatable."""
        return Dice(self)

    def find(self, cls: type[S]) -> S:
        """Return the live instance of the state class `cls`, or raise `MissingError`.

        This is how the steps of a task reach the data in the task's global state.
        """
        found = self.brain.find(cls)
        if found is None:
            raise MissingError(
                f"{self.name!r} has no active {cls.__name__}. Ask only from a state inside it, or "
                "use me.brain.find(), which gives None."
            )
        return found

    def claimed(self, pool: Pool[T]) -> T:
        """Return the item that this agent holds from a pool. Raises `MissingError` if it has none.

        Of several, it is the one that was claimed last by a state that is awake. In a claim's
        own functions, the items of the earlier claims of that entry count too.
        """
        if not isinstance(pool, Pool):
            raise WrongTypeError(f"me.claimed({label(pool)}): give the Pool, as in ctx.beds.")
        kept = memory(self.brain)
        holdings = sorted(kept.tokens.items(), key=lambda each: each[0] not in kept.parked)
        for _, leases in reversed([*kept.promised.items(), *holdings, *kept.chosen.items()]):
            for lease in reversed(leases):
                if lease.pool is pool:
                    item: T = item_of(lease)
                    return item
        raise MissingError(
            f"{self.name!r} holds no item of {pool!r}. Ask only from a state that claims one, or "
            "from inside such a state."
        )

    def __repr__(self) -> str:
        brain = holder_of(self)
        return "<Me>" if brain is None else f"<Me: {brain.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # a copied brain attaches the copy


class Dice:
    """The methods of `random.Random` that games need, on a brain's stream."""

    __slots__ = ("_me",)

    def __init__(self, me: Me) -> None:
        self._me = me

    def random(self) -> float:
        """Return a number from 0 up to 1."""
        return draw(self._me.brain)

    def uniform(self, a: float, b: float) -> float:
        """Return a number from `a` to `b`."""
        return a + (b - a) * self.random()

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        """Return one of `range(start, stop, step)`. An empty range raises `DefinitionError`."""
        options = range(start) if stop is None else range(start, stop, step)
        if not options:
            raise DefinitionError(f"there is nothing to draw from {options}. Check its ends.")
        count = (options[-1] - options[0]) // options.step + 1
        # One draw has 53 bits, which is too few to be fair over a much larger range.
        return options[int(self.random() * count) if count <= 2**32 else draw_wide(self, count)]

    def randint(self, a: int, b: int) -> int:
        """Return a whole number from `a` to `b`, both included."""
        return self.randrange(a, operator.index(b) + 1)

    def choice(self, seq: Sequence[T]) -> T:
        """Return one item of a sequence. An empty one raises `IndexError`."""
        if not len(seq):
            raise IndexError("cannot choose from an empty sequence")
        return seq[self.randrange(len(seq))]

    def choices(
        self, population: Sequence[T], weights: Iterable[float] | None = None, *, k: int = 1
    ) -> list[T]:
        """Return `k` items, which may repeat. An item's odds are its share of the `weights`."""
        if weights is None:
            return [self.choice(population) for _ in range(k)]
        listed = list(weights)
        return [draw_weighted(self, population, listed) for _ in range(k)]

    def shuffle(self, x: MutableSequence[Any]) -> None:
        """Put a list into a random order."""
        order = list(range(len(x)))
        for last in range(len(x) - 1, 0, -1):
            other = self.randrange(last + 1)
            order[last], order[other] = order[other], order[last]
        # The rows of an array are views, which a swap in place would overwrite.
        items = x.copy() if hasattr(x, "copy") else list(x)
        for index, source in enumerate(order):
            x[index] = items[source]

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """Return a normally distributed number, with mean `mu` and standard deviation `sigma`."""
        return mu + sigma * sqrt(-2.0 * log(1.0 - self.random())) * cos(tau * self.random())

    def expovariate(self, lambd: float = 1.0) -> float:
        """Return an exponentially distributed time, for events that come at the rate `lambd`."""
        return -log(1.0 - self.random()) / lambd


def draw_weighted(dice: Dice, population: Sequence[T], weights: Sequence[float]) -> T:
    """Pick one item by its weight, with one draw. A crowd compiles this, so it has plain loops."""
    if len(weights) != len(population):
        raise DefinitionError(
            f"choices() has {len(population)} items and {len(weights)} weights. Give one for each."
        )
    total = 0.0
    for weight in weights:
        if weight < 0:
            raise DefinitionError(f"choices() has a weight of {weight}. Give 0 or more.")
        total += float(weight)
    if not 0 < total < inf:
        raise DefinitionError(
            f"the weights of choices() add up to {total}. Give a finite sum above 0."
        )
    point, passed, picked = dice.random() * total, 0.0, 0
    for index, weight in enumerate(weights):
        if passed > point:
            break
        if weight > 0:
            picked = index
        passed += float(weight)
    return population[picked]


def draw_wide(dice: Dice, count: int) -> int:
    """Pick one of `range(count)` for a huge `count`, with as many draws as that takes."""
    draws = count.bit_length() // 53 + 2
    bits = sum(int(dice.random() * 2**53) << 53 * index for index in range(draws))
    return bits * count >> 53 * draws
