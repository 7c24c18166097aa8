from django.urls import path

from . import views

app_name = "integrations"
urlpatterns = [
    path("teams/<int:pk>/use/", views.use, {"kind": "team"}, name="use_team"),
    path("workflows/<int:pk>/use/", views.use, {"kind": "workflow"}, name="use_workflow"),
    path("notifications/", views.notifications, name="notifications"),
    path("notifications/<int:pk>/", views.change_notification, name="change_notification"),
    path("notifications/<int:pk>/test/", views.test_notification, name="test_notification"),
    path("notifications/<int:pk>/delete/", views.delete_notification, name="delete_notification"),
]
