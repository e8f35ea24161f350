import pytest
from support.agent import in_process


@pytest.fixture
def agent(keep):
    with in_process(keep) as connected:
        yield connected
