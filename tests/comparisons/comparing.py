from tests.support.services import wait_until


def settled(api, comparison):
    def read():
        found = api.get(f"/comparisons/{comparison['id']}").json()
        return found["status"] != "running" and found

    return wait_until(read, "the comparison to end or wait")


def start(api, team, **fields):
    return api.create("/comparisons", **{"team_id": team["id"], "text": "Name the boat."} | fields)


def compare(api, team, **fields):
    return settled(api, start(api, team, **fields))


def by_key(comparison, repeat=1):
    """Each entry's run in one repeat."""
    keys = {entry["id"]: entry["key"] for entry in comparison["entries"]}
    return {keys[run["entry_id"]]: run for run in comparison["repeats"][repeat - 1]["runs"]}


def vote_for(api, comparison, key, repeat=1):
    letter = by_key(comparison, repeat)[key]["answer"]
    return api.create(f"/comparisons/{comparison['id']}/vote", repeat=repeat, answer=letter)
