import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.provider import DEFAULT_TEXT

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/library.md").read_text(), re.DOTALL)
NO_DJANGO = "import sys; sys.modules.update(django=None, celery=None, channels=None)\n"


@pytest.mark.parametrize(("example", "callers"), [(0, ["Writer", "Editor"]), (1, ["Security", "Legal", "Lead"])])
def test_the_documented_examples_run_without_django(provider, example, callers):
    environment = os.environ | {"OPENAI_BASE_URL": provider.url, "OPENAI_MODEL": "mock", "OPENAI_API_KEY": "key"}
    command = [sys.executable, "-c", NO_DJANGO + EXAMPLES[example]]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (result.stdout.strip(), result.stderr) == (DEFAULT_TEXT, "")
    assert [re.search(r"You are (\w+)", request.system)[1] for request in provider.requests] == callers
