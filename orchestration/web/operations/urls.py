from django.urls import path

from . import views

app_name = "operations"
urlpatterns = [
    path("healthz", views.health, name="health"),
    path("status/", views.status, name="status"),
]
