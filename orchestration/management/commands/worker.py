import warnings
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
lazy from celery.exceptions import SecurityWarning

from orchestration.management import locks
from orchestration.management.addresses import link_to_last_server
from orchestration.management.startup import prepare_database
from orchestration.runtime.health import try_writing
lazy from teamsite.celery import run_worker


class Command(BaseCommand):
    help = "Execute runs that `teamsite serve` queues in Redis."
    requires_system_checks = ()

    def handle(self, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError(
                "A separate worker needs TEAMSITE_REDIS_URL. Without it, `teamsite serve` does the work."
            )
        with locks.running(alone=False, remedy="It has no TEAMSITE_REDIS_URL, or is being restored. Stop it first."):
            self._work()

    def _work(self) -> None:
        prepare_database()
        try_writing()
        link_to_last_server()
        # Celery's warning about root concerns pickled tasks, and ours are JSON.
        warnings.filterwarnings("ignore", category=SecurityWarning)

        self.stdout.write("The worker is ready. Ctrl-C hands its runs back and stops it.")
        self.stdout.flush()
        run_worker()
