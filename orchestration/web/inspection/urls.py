from django.urls import path

from . import forks, usage, views

app_name = "inspection"
urlpatterns = [
    path("runs/<int:pk>/", views.run, name="run"),
    path("runs/<int:pk>/fork/", forks.fork, name="fork"),
    path("calls/<int:pk>/", views.call, name="call"),
    path("conversations/<int:pk>/branches/", forks.side_by_side, name="side_by_side"),
    path("usage/", usage.usage, name="usage"),
]
