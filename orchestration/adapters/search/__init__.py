"""Search by keywords and by meaning.

`passages` cuts a text up. `keywords` and an embedder, from `embedding`, turn passages into bytes to store. An `index`
holds those in `blocks`, which `ranking` scores. `file_search` does all this for attachments. Only it is async, so call
the rest from a thread. Import lazily whatever loads numpy: all but `passages`, `embedder` and `embedding`.
"""
