import socket
from typing import Any

from django.core.management import BaseCommand, CommandError

from orchestration.runtime.worker.status import live_workers


class Command(BaseCommand):
    help = "Succeed if a worker on this machine has a recent heartbeat. For containers' health checks."
    requires_system_checks = ()

    def handle(self, *args: Any, **options: Any) -> None:
        if not live_workers().filter(name__startswith=f"{socket.gethostname()[:60]}:").exists():
            raise CommandError("No worker on this machine has a recent heartbeat.")
