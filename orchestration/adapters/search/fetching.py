"""The subprocess that fetches and converts a model. It takes MODEL DRAFT TARGET, and prints the problem if any."""

import shutil
import sys
from pathlib import Path

from huggingface_hub import constants, snapshot_download

from ..disk import causes, disk_problem
from .conversion import FILES, convert


def _said(error: Exception) -> str:
    """The first cause says most, as in "Connection refused"."""
    *_, first = causes(error)
    return (str(first).strip() or type(first).__name__).splitlines()[0].rstrip(".")[:200]


def prepare(model: str, draft: Path, target: Path) -> str:
    source = Path(model)
    try:
        if not source.is_absolute():
            source = Path(snapshot_download(model, local_dir=draft / "source", allow_patterns=list(FILES)))
    except Exception as error:
        return disk_problem(error) or (
            f"The embedding model {model} could not be fetched from {constants.ENDPOINT} ({_said(error)}). "
            "Let this machine reach it, or choose a folder that holds the model."
        )
    try:
        (draft / "converted").mkdir()
        convert(source, draft / "converted", model)
        (draft / "converted").rename(target)
    except Exception as error:
        return disk_problem(error) or (
            f"{model} cannot be used as the embedding model ({_said(error)}). "
            "Choose a sentence-transformers model of the BERT family, with its weights as safetensors."
        )
    return ""


if __name__ == "__main__":
    problem = prepare(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    # Teamsite may have stopped meanwhile, and would never delete it.
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    sys.stdout.buffer.write(problem.encode())
