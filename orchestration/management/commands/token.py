from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from orchestration.accounts import accounts
from orchestration.management.startup import prepare_database


class Command(BaseCommand):
    help = "Print a new API token."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--user", metavar="NAME", help="its account, created if need be (default: the first admin)")
        parser.add_argument("--name", default="Command line", help="what the list of tokens calls it")

    def handle(self, *args: Any, user: str | None, name: str, **options: Any) -> None:
        prepare_database()
        try:
            account = accounts.find_or_create_account(user)
            if not account.is_active:
                raise CommandError(f"{account} is deactivated. An admin can reactivate them under People.")
            token = accounts.create_token(account, name)
        except ValidationError as problem:
            raise CommandError(" ".join(problem.messages)) from None
        if self.stdout.isatty():
            self.stdout.write(f"A new API token for {account}. It will not be shown again:")
        self.stdout.write(token)
