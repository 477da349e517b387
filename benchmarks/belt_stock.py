"""What a model must not judge, for simulated belts: stacked pairs and foreign things."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.types import View
from catchsort.data.photos import find_photos
from catchsort.data.samples import Sample
from catchsort.model.spec import InputSpec
from catchsort.model.views.inputs import photo_view
from catchsort.simulator.sprite import Sprite
from catchsort.simulator.stock import REACH, Photos, Specimen

FOREIGN_OF_EACH = 64
PAIR_LENGTH = 240


class Things(Photos):
    """Views that are already cut out, at the size of the belt's shrimp."""

    def __init__(self, views: list[View]) -> None:
        super().__init__([Sample(Path(), {}, "")] * len(views))
        self._views = views

    def specimens(
        self, rng: np.random.Generator, length: float, *, repeat: bool = True
    ) -> Iterator[Specimen]:
        for view in self._views:
            mask = cv2.resize(view.mask, view.image.shape[1::-1])
            scale = REACH * length / (2 * cv2.minEnclosingCircle(cv2.findNonZero(mask))[1])
            parts = (
                cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                for part in (view.image, mask)
            )
            yield Specimen(View(*parts))


def pairs_of(samples: Sequence[Sample], count: int) -> Things:
    """A healthy animal on a sick one, at any angle. They are laid by the simulator, not as training does."""
    rng, views = np.random.default_rng(0), []
    sick, healthy = (
        Photos([sample for sample in samples if sample.labels["health"] == label]).specimens(rng, PAIR_LENGTH)
        for label in (1, 0)
    )
    while len(views) < count:
        side = 3 * PAIR_LENGTH
        image, masks = np.full((side, side, 3), 128, np.uint8), []
        for stock in (sick, healthy):
            sprite = Sprite.turned(next(stock).view, rng.uniform(0, 360), shadow=0)
            place = side / 2 + rng.uniform(-0.15, 0.15, 2) * PAIR_LENGTH
            sprite.paint(image, *place)
            sprite.paint(alone := np.zeros_like(image), *place)
            sprite.paint(white := np.full_like(image, 255), *place)
            masks.append(255 - cv2.subtract(white, alone)[..., 0])
        if np.minimum(*masks).mean() > 0.1 * masks[0].mean():
            left, top, across, down = cv2.boundingRect(both := np.maximum(*masks))
            window = np.s_[top : top + down, left : left + across]
            views.append(View(image[window], both[window]))
    return Things(views)


def foreign_views(data: Path) -> dict[str, list[View]]:
    """A photo that cannot be cut out gives an oval from its middle."""
    oval = cv2.ellipse(np.zeros((64, 64), np.uint8), (32, 32), (30, 22), 0, 0, 360, 255, cv2.FILLED)
    views = {}
    for name in ("species", "crabs"):
        others = [path for path in find_photos(data / name) if path.parent.name != "shrimp"]
        cut = (
            photo_view(path, InputSpec())
            for path in np.random.default_rng(1).choice(others, FOREIGN_OF_EACH, False)
        )
        views[name] = [view if view.mask is not None else View(view.image, oval) for view in cut]
    return views
