from django.core.exceptions import NON_FIELD_ERRORS, ValidationError


class Conflict(Exception):
    """What was asked no longer fits how things stand, as when another tab answered first."""


def faults_by_field(error: ValidationError) -> dict[str, list[str]]:
    return error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}


def reason(refusal: Exception) -> str:
    return "\n".join(refusal.messages) if isinstance(refusal, ValidationError) else str(refusal)
