"""Events that wait in a world until they are due."""

from __future__ import annotations

from heapq import heapify, heappop, heappush

from attrs import Factory, define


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
    """Messages by (time, posting order). Those not yet due cost nothing."""

    heap: list[tuple[float, int, Message]] = Factory(list)
    posted: int = 0
    cancelled: int = 0

    def add(self, due: float, message: Message) -> None:
        message._mailbox = self
        self.posted += 1
        heappush(self.heap, (due, self.posted, message))

    def take_due(self, now: float) -> list[Message]:
        due = []
        while self.heap and self.heap[0][0] <= now:
            message = heappop(self.heap)[2]
            if message._cancelled:
                self.cancelled -= 1
            else:
                message._mailbox = None
                due.append(message)
        return due

    def note_cancelled(self) -> None:
        """Sweep once most are dead, so that long timeouts that never fire do not pile up."""
        self.cancelled += 1
        if self.cancelled * 2 > len(self.heap):
            self.heap = [entry for entry in self.heap if not entry[2]._cancelled]
            heapify(self.heap)
            self.cancelled = 0
