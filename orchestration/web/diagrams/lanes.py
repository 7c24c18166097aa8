"""Keeping long lines apart where they run side by side."""

from collections.abc import Hashable, Mapping

LANE_WIDTH = 9
# Lines any closer would blur into a band, so they share a lane.
NARROWEST_LANE = 3


def lane_offsets[K: Hashable](spans: Mapping[K, tuple[int, int]], room: float) -> dict[K, float]:
    """How far out each span runs. Short ones get the inner lanes, and lanes close up to fit the room."""
    taken: list[int] = []
    lanes: dict[K, int] = {}
    for key, (first, last) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        rows = (2 << last) - (1 << first)
        lane = next((lane for lane, used in enumerate(taken) if not used & rows), len(taken))
        if lane == len(taken):
            taken.append(0)
        taken[lane] |= rows
        lanes[key] = lane
    width = min(LANE_WIDTH, room / max(len(taken) - 1, 1))
    grid = max(width, NARROWEST_LANE)
    return {key: round(lane * width / grid) * grid for key, lane in lanes.items()}
