import pytest

from orchestration.runtime.toolbox import close_tools

from .servers import Website


@pytest.fixture
def website():
    with Website() as server:
        yield server


@pytest.fixture
async def closing_tools():
    yield
    await close_tools()
