from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field

from orchestration.engine.errors import ToolError

from .builtin import Arguments, Builtin


class Place(Arguments):
    timezone: str = Field("", max_length=100, description="An IANA name such as Asia/Tokyo. Leave out for the user's.")


CURRENT_TIME = Builtin(
    "current_time",
    "Date and time",
    "Tells today's date and the time, in any time zone.",
    "Get the current date, weekday and time.",
    Place,
)


async def tell_time(users_zone: str, arguments: Place) -> str:
    name = arguments.timezone.strip() or users_zone
    try:
        now = datetime.now(ZoneInfo(name))
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ToolError(f"There is no time zone “{name}”. Use an IANA name such as America/New_York.") from None
    return f"{now:%A} {now.isoformat(timespec='seconds')} ({name})"
