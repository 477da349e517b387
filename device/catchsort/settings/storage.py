"""The `[storage]` table."""

from pydantic import (
    Field,
)

from catchsort.settings.base import Table


class StorageSettings(Table):
    keep_days: float = Field(default=90, gt=0)
    events_mb: float = Field(default=4000, ge=1)
    photos_mb: float = Field(default=2000, ge=0)
    min_free_mb: float = Field(default=200, ge=0)
