"""What admins do with other people's accounts."""

import logging
import math
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db.models import ProtectedError

from orchestration import access
from orchestration.engine.limits import MAX_SIMULTANEOUS_RUNS
from orchestration.models import Delivery, User
from orchestration.models.runs import UNFINISHED
from orchestration.runtime.database import writing

from . import accounts, runs
from .errors import Conflict

log = logging.getLogger(__name__)

EDITABLE = ("username", "email", "is_staff", "max_simultaneous_runs", "monthly_cost_cap")


def invite(admin: User, username: str, email: str, is_staff: bool) -> User:
    access.require_admin(admin)
    if not username and not email:
        raise ValidationError({"username": "Enter a username, an email address or both."})
    person = User(username=username or email.lower(), email=email.lower(), is_staff=is_staff)
    person.set_unusable_password()
    with writing():
        accounts.check_account(person)
        person.save()
    log.info("User %s invited user %s", admin.pk, person.pk)
    return person


def email_invitation(admin: User, person: User, address: str) -> bool:
    """Whether it was sent. The admin can pass on the link in any case."""
    if not settings.EMAIL_ENABLED or not person.email:
        return False
    text = f"{admin} has invited you to Teamsite.\n\n"
    if settings.OIDC_ISSUER:
        text += f"Sign in with {settings.OIDC_NAME}:\n{address}\n"
    else:
        text += f"Choose a password within a week:\n{address}{accounts.password_link_path(person, admin)}\n"
    try:
        send_mail("You are invited to Teamsite", text, None, [person.email])
    except OSError as problem:
        log.warning("The invitation for user %s could not be emailed: %s", person.pk, problem)
        return False
    return True


def withdraw_invitation(admin: User, pk: int) -> User:
    """The account goes, with its links, and the name and the address are free again."""
    with writing():
        person = _locked(admin, pk)
        in_use = Conflict(f"{person} has already used the account. Deactivate it instead.")
        if not person.invited or person.tokens.exists():
            raise in_use
        try:
            person.delete()
        except ProtectedError:
            raise in_use from None
    log.info("User %s withdrew the invitation of user %s", admin.pk, pk)
    return person


def update(admin: User, pk: int, **changes: Any) -> User:
    with writing():
        person = _locked(admin, pk)
        if not changes.get("is_staff", True):
            _keep_an_admin(person)
        for field in set(EDITABLE) & changes.keys():
            setattr(person, field, changes[field])
        person.email = person.email.lower()
        _check_caps(person)
        accounts.check_account(person)
        person.save(update_fields=EDITABLE)
    log.info("User %s changed the account of user %s", admin.pk, person.pk)
    return person


def deactivate(admin: User, pk: int) -> User:
    """Their sessions, links and unsent notifications end for good, and their runs stop. What they made stays."""
    with writing():
        person = _locked(admin, pk)
        _keep_an_admin(person)
        person.is_active = False
        person.access_epoch += 1
        person.save(update_fields=["is_active", "access_epoch"])
        pending = Delivery.objects.filter(subscription__owner=person, state="pending")
        pending.update(state="failed", error="The account was deactivated.", next_attempt_at=None, payload={})
    accounts.recheck_open_pages(person.pk)
    with writing():
        # Their workers then end them all by the next heartbeat, without each waiting its turn below.
        access.runs(person).filter(status="running").update(stop_requested=True)
    # Queued runs first, so that none starts in the room that a stopped one leaves.
    for run in access.runs(person).filter(status__in=UNFINISHED).order_by("status"):
        runs.stop(person, run)
    log.info("User %s deactivated user %s", admin.pk, person.pk)
    return person


def reactivate(admin: User, pk: int) -> User:
    with writing():
        person = _locked(admin, pk)
        person.is_active = True
        person.save(update_fields=["is_active"])
    log.info("User %s reactivated user %s", admin.pk, person.pk)
    return person


def _locked(admin: User, pk: int) -> User:
    people = access.people(admin)
    # Locking every admin keeps two of them from removing each other at the same moment.
    list(accounts.active_admins().select_for_update(no_key=True))
    return access.one(people.select_for_update(no_key=True), pk)


def _keep_an_admin(leaving: User) -> None:
    if list(accounts.active_admins()[:2]) == [leaving]:
        raise Conflict(f"{leaving} is the only admin. Make someone else an admin first.")


def _check_caps(person: User) -> None:
    if not 1 <= person.max_simultaneous_runs <= MAX_SIMULTANEOUS_RUNS:
        raise ValidationError({"max_simultaneous_runs": f"Enter a number from 1 to {MAX_SIMULTANEOUS_RUNS}."})
    if person.monthly_cost_cap is not None and not 0 <= person.monthly_cost_cap < math.inf:
        raise ValidationError({"monthly_cost_cap": "Enter an amount of 0 or more, or leave it empty for no cap."})
