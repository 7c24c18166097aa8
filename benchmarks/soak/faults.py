"""The faults, one after another in a seeded order."""

import random
import signal
import time
from collections import Counter, defaultdict

from orchestration.models import Run
from orchestration.runtime.worker.leases import LEASE
from tests.faults.processes import runs_held_by, wait_for_workers
from tests.support.services import wait_until

LONGEST_OUTAGE_SECONDS = 5


class Faults:
    def __init__(self, site, redis, postgresql, seed):
        self.site, self.redis, self.postgresql = site, redis, postgresql
        self._random = random.Random(seed)
        self.injected = Counter()
        self.delays = defaultdict(list)
        """For each kind, the seconds until each of the worker's runs was at work again."""

    def inject(self, count):
        kinds = [
            *(self.kill_worker, self.kill_worker, self.freeze_worker, self.terminate_worker),
            *(self.kill_web, self.terminate_web, self.restart_redis, self.restart_postgresql),
        ]
        order = [kinds[number % len(kinds)] for number in range(count)]
        self._random.shuffle(order)
        for fault in order:
            wait_for_workers(self.site)
            time.sleep(self._random.uniform(0.5, 2.5))
            self.injected[fault.__name__] += 1
            print(f"{self.injected.total()}/{count} {fault.__name__}", flush=True)
            fault()
        wait_for_workers(self.site)

    def kill_worker(self):
        worker, began = self._busiest_worker(), time.monotonic()
        worker.kill()
        held = runs_held_by(self.site, worker)
        worker.start()
        self._time_recovery("kill_worker", held, began)

    def freeze_worker(self):
        worker, began = self._busiest_worker(), time.monotonic()
        worker.popen.send_signal(signal.SIGSTOP)
        try:
            self._time_recovery("freeze_worker", runs_held_by(self.site, worker), began)
            time.sleep(max(0, began + LEASE.total_seconds() - time.monotonic()) + self._random.uniform(0, 2))
        finally:
            worker.popen.send_signal(signal.SIGCONT)

    def terminate_worker(self):
        worker = self._busiest_worker()
        held, began = runs_held_by(self.site, worker), time.monotonic()
        worker.popen.terminate()
        self._time_recovery("terminate_worker", held, began)
        assert worker.popen.wait(30) == 0, worker.output

    def kill_web(self):
        self.site.kill()
        self.site.restart()

    def terminate_web(self):
        self.site.restart()

    def restart_redis(self):
        self._take_away(self.redis)

    def restart_postgresql(self):
        self._take_away(self.postgresql)

    def _take_away(self, service):
        service.stop()
        time.sleep(self._random.uniform(0, LONGEST_OUTAGE_SECONDS))
        service.start()

    def _busiest_worker(self):
        def at_work():
            worker = max(self.site.workers, key=lambda worker: len(runs_held_by(self.site, worker)))
            return runs_held_by(self.site, worker) and worker

        return wait_until(at_work, "a worker to hold a run", 120)

    def _time_recovery(self, kind, epochs, began):
        def all_go_on():
            for pk, epoch, status in Run.objects.filter(pk__in=list(epochs)).values_list("pk", "epoch", "status"):
                if epoch > epochs[pk]:
                    self.delays[kind].append(time.monotonic() - began)
                if epoch > epochs[pk] or status not in ("queued", "running"):
                    del epochs[pk]
            return not epochs

        with self.site.database():
            wait_until(all_go_on, "the worker's runs to go on", 120)
