import pytest

from orchestration.runtime.resources.toolbox import close_tools

from .servers import Website


@pytest.fixture
def website():
    with Website() as server:
        yield server


@pytest.fixture
async def closing_tools():
    yield
    await close_tools()
