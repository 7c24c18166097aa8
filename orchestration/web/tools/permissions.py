from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.actions.tool_permissions import withdraw
from orchestration.web.pages import page_of
from orchestration.web.requests import SignedInRequest


def permission_list(request: SignedInRequest) -> HttpResponse:
    permissions = access.tool_permissions(request.user).select_related("team", "workflow")
    return render(request, "tools/permissions.html", {"page": page_of(request, permissions, 50)})


@require_POST
def withdraw_permission(request: SignedInRequest, pk: int) -> HttpResponse:
    permission = withdraw(request.user, pk)
    messages.success(request, f"{permission.member} will ask you before using {permission.tool}.")
    return redirect("tools:permissions")
