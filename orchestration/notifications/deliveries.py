"""Filling the outbox when a run waits or ends."""

from collections import Counter
from typing import Any

from django.conf import settings
from django.utils import timezone

from orchestration.conversations.reports import page_url, report_on
from orchestration.models import Delivery, Run, Subscription

News = tuple[str, str, dict[str, Any]]
"""A status, a title, and what a program wants to know."""


def payload(kind: str, text: str, data: dict[str, Any]) -> dict[str, Any]:
    return {"type": kind, "timestamp": timezone.now().isoformat(), "text": text, "data": data}


def queue_notifications(run: Run) -> bool:
    """Inside the transaction that settles the run. False if nobody is to be told."""
    wanted = Subscription.objects.filter(owner_id=run.owner_id, owner__is_active=True)
    # With the lock, of a comparison's last two runs exactly one sees that the other is over.
    subscriptions = list(wanted.select_for_update(no_key=True, of=["self"]) if run.lane else wanted)
    if not subscriptions:
        return False
    news = _of_comparison(run) if run.lane else _of_run(run)
    if news is None:
        return False
    status, title, content = news
    rows = [
        Delivery(subscription=each, run=run, title=title, payload=content)
        for each in subscriptions
        if status in each.statuses
    ]
    return bool(Delivery.objects.bulk_create(rows))


def _of_run(run: Run) -> News:
    report = report_on(run, settings.PUBLIC_URL)
    title = f"{report.headline}: {run.conversation}"[:300]
    files = "\n".join(f"{file['name']}: {file['url']}" for file in report.files)
    text = "\n\n".join(filter(None, [title, report.shortfalls, report.sources, files, report.url]))
    data = report.facts() | {"output": None if run.unfinished else report.result}
    return run.status, title, payload(f"run.{run.status}", text, data)


def _of_comparison(run: Run) -> News | None:
    """One for all its runs, when none is at work any more. It names no entry, since the comparison may be blind."""
    runs = Run.objects.filter(owner_id=run.owner_id, lane=run.lane).only("status", "shortfalls")
    statuses = Counter(each.status for each in runs)
    # A comparison is stopped run by run, and those that are waiting would each be news.
    if statuses["queued"] or statuses["running"] or (run.status == "stopped" and statuses["waiting"]):
        return None
    status = next(each for each in ("waiting", "completed", "failed", "stopped") if statuses[each])
    pk = int(run.lane.rpartition(":")[2])
    url = page_url(settings.PUBLIC_URL, "comparisons", pk)
    counts = ", ".join(f"{count} {each}" for each, count in sorted(statuses.items()))
    title = f"A comparison {'needs you' if status == 'waiting' else 'has ended'}: {counts}"
    if fell_short := sum(each.verdict == "fell_short" for each in runs):
        title += f"; {fell_short} of the completed fell short"
    data = {"id": pk, "url": url, "runs": statuses, "fell_short": fell_short}
    return status, title, payload(f"comparison.{status}", f"{title}\n\n{url}", data)
