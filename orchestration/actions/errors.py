class Conflict(Exception):
    """What was asked no longer fits how things stand, as when another tab answered first."""
