"""Conversations and their runs: sending, answering, forking, searching and exporting."""
