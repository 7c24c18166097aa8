from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.actions import workflow_files, workflows
from orchestration.actions.team_files import read_upload
from orchestration.downloads import download
from orchestration.models import WorkflowNode
from orchestration.web.diagrams.workflows import ICONS
from orchestration.web.gallery.forms import ImportForm
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import page_of
from orchestration.web.requests import SignedInRequest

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
    try:
        copy = workflows.duplicate_workflow(request.user, workflow)
    except ValidationError as refusal:
        messages.error(request, " ".join(refusal.messages))
        return redirect(workflow)
    messages.success(request, f"This is your copy of “{workflow}”.")
    return redirect(copy)


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    workflow = access.one(access.workflows(request.user), pk)
    workflows.delete_workflow(request.user, workflow)
    messages.success(request, f"Deleted “{workflow}”.")
    return redirect("workflows:list")


def export(request: SignedInRequest, pk: int) -> HttpResponse:
    workflow = access.one(access.workflows(request.user), pk)
    try:
        return download(workflow_files.export_workflow(workflow), workflow.name, "json")
    except ValidationError as refusal:
        messages.error(request, " ".join(refusal.messages))
        return redirect(workflow)


@idempotent
def import_workflow(request: SignedInRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    form.fields["file"].label = "Workflow file"
    if form.is_valid():
        content, trusted = read_upload(form.cleaned_data["file"]), form.cleaned_data["keep_open_gates"]
        try:
            imported = workflow_files.import_workflow(request.user, content, keep_open_gates=trusted)
        except ValidationError as refusal:
            form.add_error(None, refusal)
        else:
            messages.success(request, f"Imported “{imported.workflow}”.")
            request.session[f"workflow_notes_{imported.workflow.pk}"] = imported.notes
            return redirect(imported.workflow)
    return render(request, "workflows/import.html", {"form": form}, status=422 if form.errors else 200)
