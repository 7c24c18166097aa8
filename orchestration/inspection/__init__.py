"""A run's calls in time, and what was spent."""
