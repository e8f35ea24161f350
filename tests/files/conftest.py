import pytest
from support.files import write_tree

from postkeep.sources.files import FileSource


@pytest.fixture
def read_file(tmp_path):
    """Everything that one file of these bytes yields."""

    def read(data, name="mail", folder=None):
        return list(FileSource([write_tree(tmp_path, {name: data}) / name], "local", folder))

    return read


@pytest.fixture
def read_tree(tmp_path):
    """Everything that a directory of {path: bytes} yields."""
    return lambda files, folder=None: list(FileSource([write_tree(tmp_path, files)], "local", folder))
