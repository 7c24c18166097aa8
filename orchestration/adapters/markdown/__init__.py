"""Reads Markdown as models and people write it, into markdown-it's tokens. The chat and the exports both start here."""
