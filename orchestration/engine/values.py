from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable data that is stored as JSON, so its field names are part of the stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
