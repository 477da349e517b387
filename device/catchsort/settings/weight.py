"""The `[weight]` table: a formula from size to weight."""

from pydantic import (
    Field,
)

from catchsort.settings.base import Table


class WeightSettings(Table):
    factor: float = Field(gt=0)
    power: float = Field(gt=0)
