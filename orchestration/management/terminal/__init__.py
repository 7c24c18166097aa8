"""A run in a terminal, for `teamsite run`."""
