from orchestration.models import KnowledgeBase


def test_a_knowledge_base_that_is_missing_or_anothers_cannot_be_searched(handbook, other_user):
    def status(pk):
        return handbook.api.get(f"/knowledge-bases/{pk}/search", q="fees").status_code

    assert status(handbook.pk) == 200
    KnowledgeBase.objects.update(owner=other_user)
    assert [status(pk) for pk in (handbook.pk, handbook.pk + 1, 10**30)] == [404] * 3
