from django.urls import path

from . import views

app_name = "gallery"
urlpatterns = [
    path("gallery/", views.gallery, name="list"),
    path("gallery/describe/", views.describe, name="describe"),
    path("gallery/<slug:slug>/", views.preview, name="preview"),
    path("gallery/<slug:slug>/use/", views.use, name="use"),
    path("teams/import/", views.import_team, name="import"),
    path("teams/<int:pk>/imported/", views.imported, name="imported"),
    path("teams/<int:pk>/export/", views.export, name="export"),
]
