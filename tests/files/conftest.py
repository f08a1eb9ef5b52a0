import pytest

from aikit import DefinitionError
from aikit.files import load_machine, lua_state
from tests.files.game import catalog


@pytest.fixture
def load(tmp_path):
    """Write a file, and load it."""

    def load(content, name="guard.toml", *, catalog=catalog, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_machine(path, catalog, **options)

    return load


@pytest.fixture
def refusal(load):
    """The message with which a file is refused."""

    def refusal(*arguments, **options):
        with pytest.raises(DefinitionError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def script(tmp_path):
    """Write a Lua script, and give its state class."""

    def script(source, *, trusted=False, encoding="utf-8", newline=None):
        (tmp_path / "flee.lua").write_text(source, encoding=encoding, newline=newline)
        return lua_state(tmp_path / "flee.lua", trusted=trusted)

    return script
