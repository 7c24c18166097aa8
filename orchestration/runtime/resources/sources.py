from orchestration.engine.sources import Source, by_label
from orchestration.models import Step


def sources_of(conversation_id: int) -> list[Source]:
    recorded = Step.objects.filter(run__conversation_id=conversation_id, kind="source")
    return by_label(map(Source.model_validate, recorded.values_list("result", flat=True)))
