"""Knowledge bases: their documents, and the indexing that makes them searchable."""
