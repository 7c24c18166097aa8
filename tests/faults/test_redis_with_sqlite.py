from orchestration.runtime.worker import leases
from tests.support.services import wait_until

from .workload import ENVIRONMENT, Workload


def test_a_separate_worker_streams_through_redis_and_is_replaced_when_killed(new_site, redis, provider):
    site = new_site(TEAMSITE_REDIS_URL=redis.url, **ENVIRONMENT).serve(workers=1).with_new_admin()
    with Workload(site, provider) as work:
        job = work.held("Ben", "magentic")
        wait_until(lambda: "Ben begins" in job.viewer.text(), "the page to show the reply")

        site.workers[0].kill()
        with site.database():
            leases.expire_all()
        site.workers[0].start()

        assert job.finish() == {}
        assert job.gate.arrivals == 2
