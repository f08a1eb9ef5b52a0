"""aikit's hook for PyInstaller, which finds it through an entry point."""

from pathlib import Path


def hook_folders() -> list[str]:
    """The folders in which PyInstaller looks for aikit's hooks."""
    return [str(Path(__file__).parent)]
