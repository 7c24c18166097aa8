from datetime import datetime

from django.db.models import QuerySet
from ninja import Field, Router, Schema, Status

from orchestration import access
from orchestration.editing.inputs import given
from orchestration.models import Delivery, Subscription
from orchestration.notifications import subscriptions
from orchestration.notifications.subscriptions import SubscriptionInput

from .common import ApiRequest, echoing, paged

router = Router(tags=["Notifications"])


@echoing(SubscriptionInput)
class SubscriptionOut(Schema):
    id: int
    failure: str = Field(description="Why its latest delivery did not arrive. Empty if it did.")
    created_at: datetime


class NewSubscription(SubscriptionOut):
    secret: str = Field(description="What a webhook is signed with. It is not shown again.")


class DeliveryOut(Schema):
    id: int
    run_id: int | None
    title: str
    state: str = Field(description="pending, delivered or failed")
    attempts: int
    error: str
    next_attempt_at: datetime | None
    created_at: datetime


@router.get("/notifications", response=list[SubscriptionOut])
@paged
def list_notifications(request: ApiRequest) -> QuerySet[Subscription]:
    return access.subscriptions(request.auth)


@router.post("/notifications", response={201: NewSubscription})
def create_notification(request: ApiRequest, body: SubscriptionInput) -> Status[Subscription]:
    """A signed webhook or an email, sent when one of your runs reaches one of `statuses`."""
    return Status(201, subscriptions.save_subscription(request.auth, given(body)))


@router.get("/notifications/{int:notification_id}", response=SubscriptionOut)
def read_notification(request: ApiRequest, notification_id: int) -> Subscription:
    return access.one(access.subscriptions(request.auth), notification_id)


@router.patch("/notifications/{int:notification_id}", response=SubscriptionOut)
def change_notification(request: ApiRequest, notification_id: int, body: SubscriptionInput) -> Subscription:
    return subscriptions.save_subscription(request.auth, given(body), read_notification(request, notification_id))


@router.delete("/notifications/{int:notification_id}", response={204: None})
def delete_notification(request: ApiRequest, notification_id: int) -> Status[None]:
    subscriptions.delete_subscription(request.auth, read_notification(request, notification_id))
    return Status(204, None)


@router.post("/notifications/{int:notification_id}/test", response=DeliveryOut)
def test_notification(request: ApiRequest, notification_id: int) -> Delivery:
    """Makes one attempt, and answers with how it went."""
    return subscriptions.send_test(request.auth, read_notification(request, notification_id))


@router.get("/notifications/{int:notification_id}/deliveries", response=list[DeliveryOut])
@paged
def list_deliveries(request: ApiRequest, notification_id: int) -> QuerySet[Delivery]:
    """Newest first."""
    return read_notification(request, notification_id).deliveries.defer("payload")
