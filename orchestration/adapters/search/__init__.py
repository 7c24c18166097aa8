"""Search by keywords and by meaning.

`passages` cuts a text up. `keywords` and an embedder, from `embedding`, turn passages into bytes to store. An `index`
holds those in `blocks`, which `ranking` scores. `file_search` does all this for attachments. Only it is async, so call
the rest from a thread. Import lazily whatever loads numpy: all but `passages`, `embedder` and `embedding`.
"""

INDEX_VERSION = 1
"""Raise it when passages or terms change, and stored files are indexed again. Until then the old bytes must decode."""
