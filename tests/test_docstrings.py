"""Every public name explains itself in a tooltip, and the examples in there are true."""

import doctest
import inspect
import pydoc

import pytest

from aikit import Machine
from tests.test_public_api import exported

NAMES = {f"{module}.{name}": thing for module, name, thing in exported()}
CALLABLES = {k: v for k, v in NAMES.items() if inspect.isclass(v) or inspect.isfunction(v)}


def test_every_public_class_function_and_method_has_a_docstring():
    members = {
        f"{path}.{name}": member
        for path, cls in CALLABLES.items()
        for name, member in vars(cls).items()
        if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property))
    }
    assert [path for path, each in (CALLABLES | members).items() if not inspect.getdoc(each)] == []


@pytest.mark.parametrize("path", [k for k, v in CALLABLES.items() if ">>>" in pydoc.render_doc(v)])
def test_the_examples_in_its_docstrings_are_true(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    names = vars(inspect.getmodule(CALLABLES[path]))
    # Without `module=False`, the finder takes a class's methods for another module's.
    for test in doctest.DocTestFinder().find(CALLABLES[path], path, module=False, globs=names):
        runner.run(test)
    assert runner.tries and runner.failures == 0


def test_help_lists_the_options_of_a_rule():
    heading = pydoc.plain(pydoc.render_doc(Machine.go)).split("Add a rule")[0]
    assert "when=None" in heading and "on=None" in heading and "aikit.chart" not in heading
