from django.urls import path

from . import bases, documents, embeddings

app_name = "knowledge"
urlpatterns = [
    path("knowledge/", bases.base_list, name="list"),
    path("knowledge/new/", bases.edit, name="new"),
    path("knowledge/embeddings/", embeddings.edit, name="embeddings"),
    path("knowledge/<int:pk>/", bases.show, name="base"),
    path("knowledge/<int:pk>/settings/", bases.edit, name="edit"),
    path("knowledge/<int:pk>/search/", bases.search, name="search"),
    path("knowledge/<int:pk>/delete/", bases.delete, name="delete"),
    path("knowledge/<int:pk>/documents/", documents.add, name="add"),
    path("knowledge/<int:pk>/documents/retry/", documents.retry, name="retry"),
    path("knowledge/<int:pk>/documents/delete/", documents.delete, name="delete_documents"),
    path("knowledge/documents/<int:pk>/", documents.show, name="document"),
    path("knowledge/documents/<int:pk>/original/", documents.original, name="original"),
]
