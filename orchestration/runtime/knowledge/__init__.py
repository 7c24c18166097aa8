"""Searching knowledge bases, for runs and for everything above them."""
