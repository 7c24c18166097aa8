import pytest

from orchestration.runtime.endpoints import close_clients


@pytest.fixture
async def connections():
    yield
    await close_clients()
