"""A script that came to its end, as text and as code."""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import field, frozen

from aikit.testing.seeding import seeded
from aikit.testing.stories.actions import StoryAction, name_in_code
from aikit.testing.stories.playthrough import Playthrough, made_by
from aikit.world.api import World

_MAX_CHANGES = 8


@frozen(eq=False, repr=False)
class Story:
    """A short script that brings a brain or a world to some end; `assert_reachable` returns one.

    It prints as numbered steps, each with the changes and actions that it caused. `len(story)`
    counts them. `steps` has the text of each step, and `code` is a test that plays them again.
    """

    steps: tuple[str, ...]
    code: str
    _lines: tuple[str, ...] = field(alias="lines")
    _replay: Callable[[], Any] = field(alias="replay")

    def play(self) -> Any:
        """Call `make` again, play the steps with the same seed, and return the brain or world."""
        return self._replay()

    def __len__(self) -> int:
        return len(self.steps)

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return "\n".join(self._lines) or "(no steps)"

    def __repr__(self) -> str:
        return f"<Story: {'; '.join(self.steps) or 'no steps'}>"


def story_of(
    run: Playthrough, make: Callable[[], object], last_line: str | None, *, needs_seed: bool
) -> Story:
    """Make a `Story`. `last_line` ends its code, and has {} for the brain or the world."""
    name = "world" if isinstance(run.subject, World) else "brain"
    steps, seed = list(run.played), run.seed
    body = [f"{name} = {name_in_code(make, 'make')}()"]
    body += [line for step in steps for line in step.code(name)]
    body += [] if last_line is None else [last_line.replace("{}", name, 1)]
    if needs_seed:
        body = [f"with seeded({seed}):  # from aikit.testing", *(f"    {line}" for line in body)]
    code = "\n".join(["def test_story():", *(f"    {line}" for line in body)])
    lines = [
        line
        for number, (step, changes) in enumerate(zip(steps, run.changes, strict=True), 1)
        for line in (f"{number}. {step}", *_told(changes))
    ]
    return Story(tuple(map(str, steps)), code, tuple(lines), lambda: _replay(make, seed, steps))


def _told(changes: Sequence[object]) -> list[str]:
    lines = [str(change) for change in changes[-_MAX_CHANGES:]]
    if len(changes) > _MAX_CHANGES:
        lines.insert(0, f"({len(changes) - _MAX_CHANGES:,} earlier changes)")
    return [f"     {line}" for line in lines]


def _replay(make: Callable[[], object], seed: int, steps: list[StoryAction]) -> object:
    with seeded(seed):
        run = Playthrough(made_by(make), seed, lambda run: lambda: False)
        run.play(steps)
    run.stop_observing()
    if run.error is not None:
        raise run.error
    return run.subject
