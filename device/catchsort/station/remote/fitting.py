"""Fits a set-up to the camera's picture, which need not be the picture that it was marked on."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from catchsort.core.errors import SettingsError
from catchsort.core.types import Box
from catchsort.protocol.commands import Setup
from catchsort.vision.counter import check_region

IN_PIXELS = {"region": "belt area", "mm_per_px": "known length"}
"""The values that belong to one picture, and what the Set-up page calls them."""


class Picture(NamedTuple):
    width: int
    height: int
    field: str | None = None
    """Names the part of the sensor that it shows. Most cameras cannot tell, and may crop at any size."""

    def shows_the_same_as(self, other: "Picture") -> bool:
        if self.field is None or other.field is None:
            return (self.width, self.height) == (other.width, other.height)
        same_shape = math.isclose(self.width / self.height, other.width / other.height, rel_tol=0.005)
        return same_shape and self.field == other.field


class Fitted(NamedTuple):
    picture: Picture
    setup: Setup
    fault: str | None = None


def fit(setup: Setup, marked_on: Mapping[str, Picture], picture: Picture) -> Fitted:
    """Counting goes on in the best region there is. Any doubt takes the scale away, which rests the gate."""
    marks = {name: marked_on[name] for name in IN_PIXELS if getattr(setup, name) is not None}
    doubted = [name for name, then in marks.items() if not then.shows_the_same_as(picture)]
    fault = _changed(doubted, marks[doubted[0]], picture) if doubted else None
    region = setup.region and _rescaled(setup.region, marks["region"], picture)
    try:
        if region is not None:
            check_region(region, picture.width, picture.height, setup.direction)
    except SettingsError as error:
        region, fault = None, fault or f"{error}; mark the belt area again under Set-up"
    scale = None
    if setup.mm_per_px is not None and fault is None:
        scale = setup.mm_per_px * (marks["mm_per_px"].width / picture.width)
    return Fitted(picture, setup.model_copy(update={"region": region, "mm_per_px": scale}), fault)


def _rescaled(region: Box, then: Picture, now: Picture) -> Box:
    x, y, width, height = region
    left, right = (round(edge * now.width / then.width) for edge in (x, x + width))
    top, bottom = (round(edge * now.height / then.height) for edge in (y, y + height))
    return left, top, right - left, bottom - top


def _changed(names: list[str], then: Picture, now: Picture) -> str:
    before, after = (f"{picture.width}x{picture.height}" for picture in (then, now))
    change = "shows another part of the belt" if before == after else f"changed from {before} to {after}"
    marks = " and ".join(IN_PIXELS[name] for name in names)
    return f"the camera's picture {change}, so calibrate again: mark the {marks} under Set-up"
