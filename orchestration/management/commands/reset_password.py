from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from orchestration.accounts import accounts
from orchestration.management.addresses import link_to_last_server
from orchestration.management.startup import prepare_database
from orchestration.models import User


class Command(BaseCommand):
    help = "Print a one-time link that lets someone choose a new password."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", help="their username (default: the first admin)")

    def handle(self, *args: Any, name: str | None, **options: Any) -> None:
        prepare_database()
        link_to_last_server()
        active = User.objects.filter(is_active=True).order_by("username")
        account = (active.filter(username__iexact=name) if name else accounts.active_admins()).first()
        if not account:
            known = ", ".join(active.values_list("username", flat=True)[:20]) or "none yet"
            raise CommandError(f"No active account is called “{name or accounts.FIRST_ADMIN}”. Accounts: {known}.")
        self.stdout.write(f"With Teamsite running, {account} can choose a password here. It works once, within a week:")
        self.stdout.write(settings.PUBLIC_URL + accounts.password_link_path(account))
