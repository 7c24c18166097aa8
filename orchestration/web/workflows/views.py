from django.contrib import messages
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.attachments.downloads import download
from orchestration.models import WorkflowNode
from orchestration.web.diagrams.workflows import ICONS
from orchestration.web.gallery.forms import ImportForm
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import delete_or_explain, form_page, page_of, refusal_as_message
from orchestration.web.requests import SignedInRequest
from orchestration.workflows import files, workflows

PAGE_SIZE = 25
NODES_SHOWN = 5


def list_workflows(request: SignedInRequest) -> HttpResponse:
    first = WorkflowNode.objects.filter(position__lt=NODES_SHOWN).only("workflow", "kind", "name")
    found = access.workflows(request.user).select_related("owner").prefetch_related(Prefetch("nodes", first))
    counted = found.annotate(more=Count("nodes", filter=Q(nodes__position__gte=NODES_SHOWN)))
    page = page_of(request, counted.order_by("-updated_at"), PAGE_SIZE)
    rows = [(workflow, [(node.name, ICONS[node.kind]) for node in workflow.nodes.all()]) for workflow in page]
    return render(request, "workflows/list.html", {"page": page, "rows": rows})


@require_POST
@idempotent
def duplicate(request: SignedInRequest, pk: int) -> HttpResponse:
    workflow = access.one(access.workflows(request.user), pk)
    with refusal_as_message(request):
        copy = workflows.duplicate_workflow(request.user, workflow)
        messages.success(request, f"This is your copy of “{workflow}”.")
        return redirect(copy)
    return redirect(workflow)


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    workflow = access.one(access.workflows(request.user), pk)
    return delete_or_explain(request, workflows.delete_workflow, workflow, "workflows:list")


def export(request: SignedInRequest, pk: int) -> HttpResponse:
    workflow = access.one(access.workflows(request.user), pk)
    with refusal_as_message(request):
        return download(files.export_workflow(request.user, workflow), workflow.name, "json")
    return redirect(workflow)


@idempotent
def import_workflow(request: SignedInRequest) -> HttpResponse:
    form = ImportForm(request, "Workflow file")
    if done := form.import_with(files.import_workflow):
        messages.success(request, f"Imported “{done.workflow}”.")
        request.session[f"workflow_notes_{done.workflow.pk}"] = done.notes
        return redirect(done.workflow)
    return form_page(request, "workflows/import.html", form)
