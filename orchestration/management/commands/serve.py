import socket
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from orchestration.accounts.accounts import setup_link_path
from orchestration.configurations.from_environment import import_from_environment
from orchestration.management import locks
from orchestration.management.addresses import answer_at
from orchestration.management.startup import prepare_database
from orchestration.runtime.health import try_writing
lazy from teamsite.serving import serve

_ONE_SERVER = (
    "Use that one, stop it first, or give this one its own TEAMSITE_DATA_DIR. "
    "Servers can share their data only if all of them have TEAMSITE_REDIS_URL."
)


class Command(BaseCommand):
    help = "Start Teamsite. With no TEAMSITE_REDIS_URL, it runs the worker too."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (default: %(default)s).")
        parser.add_argument("--port", type=int, default=8000, help="The port (default: %(default)s).")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        # A server with no Redis takes up every unfinished run, so a second would have them paid for twice.
        with locks.running(alone=not settings.REDIS_URL, remedy=_ONE_SERVER):
            self._serve(host, port)

    def _serve(self, host: str, port: int) -> None:
        listener = _listen(host, port)
        prepare_database()
        try_writing()
        import_from_environment()
        address = answer_at(host, listener.getsockname()[1])
        lines = [f"Teamsite is running at {address} (Ctrl-C stops it). Its data is in {settings.DATA_DIR}"]
        if link := setup_link_path():
            lines.append(f"Create the admin account with this one-time link:\n\n    {address}{link}\n")
        serve(listener, on_ready=lambda: print(*lines, sep="\n", flush=True))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as problem:
        raise CommandError(
            f"Cannot listen on {host}:{port}: {problem}. Choose another with --port or --host."
        ) from None
