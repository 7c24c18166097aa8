"""Files as typed tables. Only the subprocesses, `convert` and `query`, import DuckDB."""
