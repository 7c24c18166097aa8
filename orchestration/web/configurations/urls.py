from django.urls import path

from . import views

app_name = "configurations"
urlpatterns = [
    path("welcome/", views.welcome, name="welcome"),
    path("models/", views.configuration_list, name="list"),
    path("models/new/", views.edit, name="new"),
    path("models/new/offered/", views.offered_models, name="models"),
    path("models/rehearsal/", views.rehearse, name="rehearse"),
    path("models/<int:pk>/", views.edit, name="edit"),
    path("models/<int:pk>/offered/", views.offered_models, name="stored_models"),
    path("models/<int:pk>/test/", views.check, name="check"),
    path("models/<int:pk>/take-over/", views.end_rehearsal, name="end_rehearsal"),
    path("models/<int:pk>/delete/", views.delete, name="delete"),
]
