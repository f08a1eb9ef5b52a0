"""Asking `fail_if`s and requirements outside a lane, so that a guard comes before the work."""

from collections.abc import Iterable

from aikit.chart.nodes import Site
from aikit.engine.cached import Generated
from aikit.engine.core import Core, ask, blame
from aikit.errors import MissingError
from aikit.states import Fail


def holds(brain: Core, site: Site) -> bool:
    """Evaluate a task's condition that is not polled, such as a `check`'s."""
    result: bool = brain._config.runtime.test(site)(brain, 0.0)
    return result


def first_that_holds(brain: Core, guards: Iterable[Site]) -> Site | None:
    """Return the first `fail_if` that holds now, or requirement that fails; else None."""
    for site in guards:
        if ask(brain, site.source, site.role, brain._config.runtime.guard(site), brain, 0.0):
            return site
    return None


def holds_before_entry(brain: Core, guard: Site, test: Generated | None = None) -> bool:
    """Whether a guard holds before entry. One that raises `MissingError` then does not."""
    try:
        return bool((test or brain._config.runtime.guard(guard))(brain, 0.0))
    except MissingError:
        return False
    except BaseException as error:
        blame(error, brain, guard.source, guard.role, guard)
        raise


def failure_by(condition: object) -> Fail:
    """Return the outcome of a step whose `fail_if` holds."""
    return Fail(f"{condition} held")
