"""How the installation as a whole is doing. Nothing here reveals what anyone wrote."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from orchestration.models import InputRequest, Run, Worker
from orchestration.models.runs import UNFINISHED

SILENCE_THAT_MEANS_GONE = timedelta(seconds=30)


def live_processes() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - SILENCE_THAT_MEANS_GONE).order_by("name")


def live_workers() -> QuerySet[Worker]:
    return live_processes().filter(serves_queue=True)


def workers_with_load() -> QuerySet[Worker]:
    held = Run.objects.filter(status="running", worker=OuterRef("name")).values("worker").annotate(count=Count("pk"))
    return live_workers().annotate(running=Subquery(held.values("count")))


def unfinished_counts() -> dict[str, int]:
    counts = Run.objects.filter(status__in=UNFINISHED).values_list("status").annotate(Count("pk"))
    return dict.fromkeys(UNFINISHED, 0) | dict(counts)


def oldest_queued() -> Any:
    return Run.objects.filter(status="queued").order_by("pk").values("pk", "owner__username", "created_at").first()


def oldest_waiting() -> Any:
    requests = InputRequest.objects.filter(state="open", run__status="waiting")
    return requests.values("run_id", "run__owner__username", "created_at").first()
