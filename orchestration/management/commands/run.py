import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from orchestration.actions import callers
from orchestration.actions.configurations import import_from_environment
from orchestration.actions.errors import Conflict
from orchestration.management.startup import prepare_database
from orchestration.management.terminal.choosing import choose_subject, choose_user
from orchestration.management.terminal.prompts import Prompts
from orchestration.management.terminal.session import Session, working
from orchestration.management.terminal.transcript import Transcript, harmless
from orchestration.queries.reports import Report

EXIT_CODES = {"completed": 0, "failed": 1, "waiting": 3, "stopped": 130}


class Command(BaseCommand):
    help = (
        "Give a team one task. The turns go to standard error, and the result alone to standard output. "
        "Exit codes: 0 completed, 1 failed, 3 waiting for you, 130 stopped."
    )
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("team", metavar="TEAM_OR_FILE", help="a team's or workflow's id, name or file")
        parser.add_argument("task", help="the message; - reads it from standard input")
        parser.add_argument("--user", metavar="NAME", help="whose run it is (default: the first admin)")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the whole run as JSON")
        parser.add_argument(
            "--keep-open-gates", action="store_true", help="let the file's tools run without asking, if it says so"
        )

    def handle(self, *args: Any, as_json: bool, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        transcript = Transcript(sys.stderr, colour=sys.stderr.isatty() and not os.environ.get("NO_COLOR"))
        try:
            report = _run(transcript, **options)
        except KeyboardInterrupt:
            sys.exit(EXIT_CODES["stopped"])
        except ValidationError as error:
            raise CommandError(harmless("\n".join(error.messages))) from None
        except (Conflict, CommandError) as error:
            raise CommandError(harmless(str(error))) from None
        transcript.line(f"\n{_summary(report)}", "2" if report.completed else "")
        if as_json:
            print(json.dumps(report.as_json(), indent=2))
        elif report.completed:
            print(harmless(report.text) if sys.stdout.isatty() else report.text)
        sys.exit(EXIT_CODES.get(report.run.status, 1))


def _run(transcript: Transcript, *, team: str, task: str, user: str | None, keep_open_gates: bool, **_: Any) -> Report:
    text = sys.stdin.buffer.read().decode(errors="replace") if task == "-" else task
    keyboard = _keyboard(stdin_is_taken=task == "-")
    prepare_database()
    import_from_environment()
    account = choose_user(user)
    subject, notes = choose_subject(account, team, keep_open_gates=keep_open_gates)
    for note in notes:
        transcript.line(note)
    with working():
        run = callers.start(account, subject, callers.Task(text))
        prompts = Prompts(keyboard, sys.stderr, transcript) if keyboard else None
        return Session(account, run, transcript, prompts).see_through()


def _keyboard(*, stdin_is_taken: bool) -> TextIO | None:
    """None unless a person can both see a question and answer it."""
    if sys.stderr.isatty():
        if sys.stdin.isatty():
            return sys.stdin
        if stdin_is_taken:
            with suppress(OSError):
                return Path("/dev/tty").open()
    return None


def _summary(report: Report) -> str:
    if not report.completed:
        return report.text
    facts = report.facts()
    calls, cost = facts["usage"]["model_calls"], facts["usage"]["cost"]
    parts = [
        "Finished" if facts["stop_reason"] == "finished" else f"Ended early ({facts['stop_reason']})",
        f"{calls} model call{'s' * (calls != 1)}",
        "simulated" if facts["simulated"] else "cost unknown" if cost is None else f"${cost:.4f}",
        report.url,
    ]
    return " · ".join(parts)
