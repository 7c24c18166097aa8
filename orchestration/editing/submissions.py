"""Doing what a request asks once, however often it arrives."""

import base64
import time
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from orchestration.models import Submission, User
from orchestration.runtime.database import writing

from .errors import Conflict

KEPT_FOR = timedelta(days=7)
PATIENCE = timedelta(minutes=1)
UNFINISHED = "An earlier attempt has not finished, and may have worked. Check in another tab, and if not, try again."


class Claim:
    """`key` is the same for each arrival of one request."""

    def __init__(self, user: User, key: str) -> None:
        def derived(purpose: str) -> bytes:
            return salted_hmac(f"teamsite.submission.{purpose}", f"{user.pk}:{key}", algorithm="sha256").digest()

        self._fields: dict[str, Any] = {"owner": user, "digest": derived("digest").hex()}
        self._stored = Submission.objects.filter(**self._fields)
        # An answer may show a new token. The key is not stored, so only its sender can have the answer read.
        self._cipher = Fernet(base64.urlsafe_b64encode(derived("answer")))

    def earlier_answer(self) -> bytes | None:
        """Waits while another arrival is at work. After None, the caller must `finish` or `release`."""
        while True:
            with writing():
                submission, is_first = Submission.objects.get_or_create(**self._fields)
            if is_first:
                return None
            if submission.sealed_answer:
                return self._cipher.decrypt(submission.sealed_answer)
            if timezone.now() - submission.created_at > PATIENCE:
                self.release()
                raise Conflict(UNFINISHED)
            time.sleep(0.05)

    def finish(self, answer: bytes) -> None:
        encrypted = self._cipher.encrypt(answer).decode()
        with writing():
            Submission.objects.update_or_create(**self._fields, defaults={"sealed_answer": encrypted})
            Submission.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()

    def release(self) -> None:
        with writing():
            self._stored.filter(sealed_answer="").delete()
