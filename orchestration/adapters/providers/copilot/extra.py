from importlib.util import find_spec

INSTALL_HINT = (
    "GitHub Copilot agents need an optional package. In Teamsite's environment, run "
    "“pip install github-copilot-sdk” and “python -m copilot download-runtime”."
)


def copilot_installed() -> bool:
    return find_spec("copilot") is not None
