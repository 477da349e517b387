"""The `[belt]` table: where animals are in the picture, and its scale."""

from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
)

from catchsort.core.types import Direction
from catchsort.settings.base import Table


def _comma_separated(value: object) -> object:
    numbers = value.split(",") if isinstance(value, str) else value
    if not isinstance(numbers, list | tuple) or len(numbers) != 4:
        raise ValueError("give four numbers: X,Y,W,H")
    return numbers


Offset = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=16)]
Region = Annotated[tuple[Offset, Offset, Size, Size], BeforeValidator(_comma_separated)]


class BeltSettings(Table):
    region: Region | None = None
    direction: Direction | None = None
    mm_per_px: float | None = Field(default=None, gt=0, le=100)
    views: int = Field(default=2, ge=1, le=8)
