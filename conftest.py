"""Run the examples in the README and the reference. tests/test_manual.py runs the guide."""

import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sybil import Sybil
from sybil.parsers.markdown import CodeBlockParser, PythonCodeBlockParser, SkipParser

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")


class Page:
    """Stands in for a page's module, where pickle and string annotations look for its names."""

    def __init__(self, namespace):
        self.__dict__ = namespace


def write_named_file(example):
    """A block that opens with a comment such as `# guard.toml` becomes that file."""
    named = re.match(r"(?:#|--) ([\w-]+\.\w+)\n", example.parsed)
    if named:
        Path(named[1]).write_text(example.parsed, encoding="utf-8")


def enter_page(namespace):
    namespace.update(__name__="manual", _folder=TemporaryDirectory(), _home=os.getcwd())
    os.chdir(namespace["_folder"].name)
    sys.modules["manual"] = Page(namespace)


def leave_page(namespace):
    del sys.modules["manual"]
    os.chdir(namespace["_home"])
    namespace["_folder"].cleanup()


pytest_collect_file = Sybil(
    parsers=[
        PythonCodeBlockParser(),
        SkipParser(),
        *(CodeBlockParser(language, write_named_file) for language in ("toml", "yaml", "lua")),
    ],
    patterns=["README.md", "docs/*.md", "docs/reference/*.md"],
    setup=enter_page,
    teardown=leave_page,
).pytest()
