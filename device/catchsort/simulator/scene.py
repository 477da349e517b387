"""What a simulated belt looks like and how it behaves."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from catchsort.core.errors import SettingsError

if TYPE_CHECKING:  # `--help` reads this module, and must not wait for numpy
    from catchsort.core.types import Direction

Surface = Literal["flat", "textured", "perforated"]
Hazard = Literal[
    "seams", "shadows", "glare", "exposure", "vibration", "loaded", "stops", "reverses", "crawling", "heaps"
]

COLOURS = {
    "blue": (170, 104, 36),
    "green": (78, 122, 34),
    "grey": (128, 126, 124),
    "white": (226, 228, 228),
    "black": (36, 35, 34),
}


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Sizes are in pixels."""

    animals: int | None = 50
    """How many cross the centre line. None runs for ever, or through a photo set once."""
    per_hour: float = 7200
    seed: int = 0
    width: int = 1280
    height: int = 720
    fps: float = 30
    speed: float | None = None
    """Pixels a second. By default, enough to keep the animals apart."""
    direction: "Direction" = "right"
    length: float | None = None
    """The usual body length. By default, two ninths of the frame's shorter side."""
    sick_share: float = 0.3
    touching: float = 0
    """The share of animals that touch another."""
    colour: str = "blue"
    """A name from `COLOURS`, or RRGGBB in hexadecimal."""
    surface: Surface = "textured"
    hazards: tuple[Hazard, ...] = ()

    def __post_init__(self) -> None:
        if self.width % 2 or self.height % 2:
            raise SettingsError("a video's width and height must be even")
        if not self.body <= min(self.width, self.height) / 2:
            raise SettingsError("the body length can be at most half of the frame's shorter side")
        if not self.belt_speed / self.fps <= self.along / 2:
            raise SettingsError(
                "the belt would move over half the view between frames: slow it, or raise the fps"
            )

    @property
    def along(self) -> int:
        return self.width if self.direction in ("left", "right") else self.height

    @property
    def across(self) -> int:
        return self.width + self.height - self.along

    @property
    def body(self) -> float:
        return self.length or min(self.width, self.height) * 2 / 9

    @property
    def belt_speed(self) -> float:
        room = 2.8 * self.body**2
        return self.speed or max(self.along / 2.5, self.per_hour / 3600 * room / self.across)

    @property
    def bgr(self) -> tuple[int, ...]:
        try:
            blue, green, red = (
                COLOURS.get(self.colour.lower()) or bytes.fromhex(self.colour.lstrip("#"))[::-1]
            )
        except ValueError:
            raise SettingsError(
                f"unknown belt colour {self.colour!r}: use {', '.join(COLOURS)} or RRGGBB"
            ) from None
        return blue, green, red
