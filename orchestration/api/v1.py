from ninja import NinjaAPI

from .auth import Bearer
from .errors import handle_errors

ROUTERS = (
    "configurations",
    "agents",
    "team_files",
    "teams",
    "workflows",
    "search",
    "conversations",
    "attachments",
    "runs",
    "inspection",
    "comparisons",
    "tools",
    "notifications",
)

api = NinjaAPI(title="Teamsite", version="1", urls_namespace="api", auth=Bearer(), openapi_url=None)
handle_errors(api)
for name in ROUTERS:
    api.add_router("", f"orchestration.api.{name}.router")
