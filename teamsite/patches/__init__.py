"""All that relies on what a library does not promise: its private names, or methods that it does not document.

Each module gives its reason, and its A/B figure if it is here for speed, which must gain 10% on a named workload. It
has a test in tests/patches that fails when the library changes, and the library has an upper bound in pyproject.toml.
Nothing here imports the rest of Teamsite.
"""
