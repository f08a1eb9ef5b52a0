"""Services looked up by type, with scopes, lifetimes and clean-up."""

from aikit.services.locator import ServiceLocator

__all__ = ["ServiceLocator"]
