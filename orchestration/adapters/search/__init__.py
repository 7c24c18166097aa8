"""Search by keywords and by meaning.

Everything here blocks, so call it from a thread. `keywords`, `vectors` and `index` load numpy: import them lazily.
"""
