"""The models, tools and files that a run is given."""
