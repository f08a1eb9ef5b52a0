"""Events that wait in a world until they are due."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from typing import Any
from weakref import WeakSet

from attrs import Factory, define

from aikit.engine.brain.lifecycle import deliver
from aikit.engine.events.dispatch import refuse_near_miss
from aikit.errors import DefinitionError
from aikit.world.pacing import Agent


@define(eq=False, repr=False)
class Message:
    """The handle of an event that `world.post` is holding, with which it can be cancelled."""

    _event: object
    _to: str | None
    _group: str | None
    _addressee: int | None  # the serial number of the brain that had that name, if one did
    _mailbox: Mailbox | None = None  # None unless it is waiting
    _cancelled: bool = False

    def cancel(self) -> None:
        """Withdraw the event. Once it has been delivered, this does nothing."""
        self._cancelled = True
        mailbox, self._mailbox = self._mailbox, None
        if mailbox is not None:
            mailbox.note_cancelled()

    def __repr__(self) -> str:
        return f"<Message {self._event!r}>"


@define(eq=False)
class Mailbox:
    """A heap of messages by due time and posting order. Those not yet due cost nothing."""

    heap: list[tuple[float, int, Message]] = Factory(list)
    posted: int = 0
    cancelled: int = 0
    # The classes of all events so far, for saves. The set is weak, as each mock has its own class.
    classes: WeakSet[type] = Factory(WeakSet)

    def add(self, due: float, message: Message) -> None:
        message._mailbox = self
        self.posted += 1
        self.classes.add(type(message._event))
        heappush(self.heap, (due, self.posted, message))

    def take_next(self, now: float, last: int) -> Message | None:
        """Remove and return the next due message, unless it was posted after number `last`."""
        while self.heap and self.heap[0][0] <= now and self.heap[0][1] <= last:
            message = heappop(self.heap)[2]
            if not message._cancelled:
                message._mailbox = None
                return message
            self.cancelled -= 1
        return None

    def deliver(self, message: Message, agents: list[Agent], errors: list[Exception]) -> None:
        """Send the message's event to each agent, and collect what they raise."""
        event, waiting, is_taken = message._event, iter(agents), False
        for agent in waiting:
            try:
                is_taken = deliver(agent.brain, event) or is_taken
            except Exception as error:
                errors.append(error)
                is_taken = True  # It has reached some code, so it was no near miss for all.
            except BaseException:
                # After Ctrl-C, those who have not had the event get it first in the next tick.
                for other in waiting:
                    self.add(-1.0, Message(event, other.brain.name, None, other.serial))
                raise
        try:
            for agent in () if is_taken else agents:
                refuse_near_miss(agent.brain, event)
        except DefinitionError as error:
            errors.append(error)

    def __getstate__(self) -> tuple[object, ...]:
        return self.heap, self.posted, self.cancelled

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Mailbox.__init__(self, *state)

    def note_cancelled(self) -> None:
        """Count a cancelled message, and sweep the heap once they are the majority."""
        self.cancelled += 1
        if self.cancelled * 2 > len(self.heap):
            self.heap = [entry for entry in self.heap if not entry[2]._cancelled]
            heapify(self.heap)
            self.cancelled = 0
