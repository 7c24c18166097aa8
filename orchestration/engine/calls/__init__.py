"""Getting one reply from a model."""
