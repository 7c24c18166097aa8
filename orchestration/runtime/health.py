"""Whether Teamsite can store anything, found out by trying."""

import secrets
from tempfile import TemporaryFile

from django.conf import settings
from django.utils import timezone

from orchestration.models import Worker

from .database import writing

_ROOM_FOR_A_STEP = 256 * 1024


def try_writing() -> None:
    """Raises what a write to the data folder or to the database would."""
    with TemporaryFile(dir=settings.DATA_DIR) as file:
        file.write(bytes(_ROOM_FOR_A_STEP))
    with writing():
        Worker.objects.create(name=f"health:{secrets.token_hex(8)}", seen_at=timezone.now()).delete()
