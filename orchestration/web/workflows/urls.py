from django.urls import path

from . import editor, views

app_name = "workflows"
urlpatterns = [
    path("workflows/", views.list_workflows, name="list"),
    path("workflows/new/", editor.edit, name="new"),
    path("workflows/preview/", editor.preview, name="preview"),
    path("workflows/import/", views.import_workflow, name="import"),
    path("workflows/<int:pk>/", editor.edit, name="edit"),
    path("workflows/<int:pk>/duplicate/", views.duplicate, name="duplicate"),
    path("workflows/<int:pk>/delete/", views.delete, name="delete"),
    path("workflows/<int:pk>/export/", views.export, name="export"),
]
