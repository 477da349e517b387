"""The `[belt]` table: where animals are in the picture, and its scale."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from catchsort.core.errors import SettingsError
from catchsort.core.types import Direction
from catchsort.settings.base import Table


def _numbers(names: str) -> BeforeValidator:
    """Takes a list, or the text of a flag."""

    def split(value: object) -> object:
        numbers = value.split(",") if isinstance(value, str) else value
        count = len(names.split(","))
        if not isinstance(numbers, list | tuple) or len(numbers) != count:
            raise ValueError(f"give {'four' if count == 4 else 'two'} numbers: {names}")
        return numbers

    return BeforeValidator(split)


Offset = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=16)]
Region = Annotated[tuple[Offset, Offset, Size, Size], _numbers("X,Y,W,H")]
PictureSize = Annotated[tuple[Size, Size], _numbers("WIDTH,HEIGHT")]


class BeltSettings(Table):
    region: Region | None = None
    direction: Direction | None = None
    mm_per_px: float | None = Field(default=None, gt=0, le=100)
    picture: PictureSize | None = None
    """The size of the picture on which `region` and `mm_per_px` were measured."""
    views: int = Field(default=1, ge=1, le=8)

    def check_picture(self, width: int, height: int) -> None:
        """Raises SettingsError if the region or scale was measured on a picture of another size."""
        if self.picture not in (None, (width, height)) and (self.region or self.mm_per_px):
            raise SettingsError(
                "the belt's region and scale were measured on a {}x{} picture (belt.picture), "
                "and this one is {}x{}: measure them again".format(*self.picture or (), width, height)
            )
