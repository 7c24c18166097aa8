"""The parts of a Word file, as XML. python-docx has no footnotes, links, lists or formulas, and slows as it grows."""
