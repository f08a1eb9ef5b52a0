"""Services looked up by type, with scopes, lifetimes and clean-up."""

from aikit.services.locator import ServiceLocator
from aikit.services.records import All

__all__ = ["All", "ServiceLocator"]
