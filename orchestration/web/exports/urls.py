from django.urls import path

from . import views

app_name = "exports"

urlpatterns = [
    path("conversations/<int:pk>/answers/<int:seq>.docx", views.word, name="word"),
    path("conversations/<int:pk>/answers/<int:seq>/tables/<int:number>.<str:format>", views.table, name="table"),
]
