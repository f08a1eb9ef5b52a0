"""Services looked up by type, with scopes, lifetimes and clean-up."""

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.services.locator import ServiceLocator
from aikit.services.records import All

__all__ = ["All", "ServiceLocator"]

_adopt_exports(__name__)
