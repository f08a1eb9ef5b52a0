import pytest

from aikit import DefinitionError
from aikit.files import load_machine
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
