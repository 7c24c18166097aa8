from django.urls import path

from . import views

app_name = "agents"
urlpatterns = [
    path("agents/", views.agent_list, name="list"),
    path("agents/new/", views.edit, name="new"),
    path("agents/<int:pk>/", views.edit, name="edit"),
    path("agents/<int:pk>/duplicate/", views.duplicate, name="duplicate"),
    path("agents/<int:pk>/delete/", views.delete, name="delete"),
]
