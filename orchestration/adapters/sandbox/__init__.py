"""Runs Python that a model wrote. docs/python.md says what the guard promises.

In the worker, `client` keeps the fork server, `call` carries out one call, `watch` holds it to the caps that the kernel
cannot, and `folder` moves files in and out. The fork server, `server`, tests the guard with `probe`, then forks a child
for each call. The child shuts itself in with `guard` before it runs anything. `notebook` is only comfort for the code,
and no promise rests on it.
"""

from pathlib import Path

PRIVATE: set[Path] = set()
"""What the code must not read even if it lies among the libraries. The site adds its own paths as it starts."""
