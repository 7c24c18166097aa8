"""One task given to several teams, with votes."""
