from django.urls import path

from . import starting, views

app_name = "comparisons"
urlpatterns = [
    path("comparisons/", views.comparison_list, name="list"),
    path("comparisons/new/", starting.new, name="new"),
    path("comparisons/new/team/", starting.switch_team, name="switch_team"),
    path("comparisons/<int:pk>/", views.detail, name="detail"),
    path("comparisons/<int:pk>/progress/", views.progress, name="progress"),
    path("comparisons/<int:pk>/stop/", views.stop, name="stop"),
    path("comparisons/<int:pk>/delete/", views.delete, name="delete"),
    path("comparisons/<int:pk>/repeats/<int:repeat>/vote/", views.vote, name="vote"),
    path("comparisons/<int:pk>/repeats/<int:repeat>/reveal/", views.reveal, name="reveal"),
    path("comparisons/<int:pk>/entries/<int:entry_id>/use/", views.use, name="use"),
    path("teams/<int:pk>/estimate/", starting.estimate, name="estimate"),
    path("teams/<int:pk>/scoreboard/", views.scoreboard, name="scoreboard"),
    path("teams/<int:pk>/scoreboard.csv", views.export, name="export"),
]
