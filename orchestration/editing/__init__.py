"""What every change shares: checking input, locking, and doing it once."""
