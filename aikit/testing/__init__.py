"""Proofs and property tests for conditions and machines, provider contracts, and chart coverage."""

try:
    import hypothesis as _hypothesis  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'aikit.testing needs Hypothesis. In a clone of aikit, run: pip install ".[testing]"',
        name=error.name,
    ) from error

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.testing.assertions import assert_equivalent, assert_exclusive, assert_implies
from aikit.testing.coverage import Coverage
from aikit.testing.flicker import assert_no_flicker
from aikit.testing.providers import PROVIDERS
from aikit.testing.seeding import seeded
from aikit.testing.stories.claims import assert_always, assert_reachable
from aikit.testing.stories.story import Story
from aikit.testing.strategies import conditions, contexts

__all__ = [
    "PROVIDERS",
    "Coverage",
    "Story",
    "assert_always",
    "assert_equivalent",
    "assert_exclusive",
    "assert_implies",
    "assert_no_flicker",
    "assert_reachable",
    "conditions",
    "contexts",
    "seeded",
]

_adopt_exports(__name__)
