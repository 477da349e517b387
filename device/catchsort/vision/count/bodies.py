"""The animals in one blob, each outlined in a close-up."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from catchsort.core.types import Mask, View
from catchsort.vision.count.sizes import Sizes
from catchsort.vision.segment.blobs import Blob
from catchsort.vision.segment.masks import both, grown
from catchsort.vision.segment.parting import part
from catchsort.vision.segment.segmenter import CloseUp, Look, Segmenter
from catchsort.vision.viewport import Edges, Viewport, shifted

# Areas are shares of the usual animal's.
_PIECE = (0.35, 0.5)
"""The least that may be parted from a neighbour: in a lot of mixed sizes, and in an even one."""
_SPECK = 0.12
"""A separate patch under this share is dropped from an outline."""
_PAIR = 1.15
"""The least that may hold two animals."""
_CONVEX = 0.9
"""What fills this much of its convex hull has no waist or notch, and is one thing."""
_SLENDER = 90
"""Area over the square of half the thickness. Beyond this a thing is a line: an eel has about 60."""
_SPARSE = 0.06
"""What fills less of its box is lines too, that meet at an angle."""
_RAIL = 7
"""What lies along the edge of the view, this many times as long as wide, is the side of the belt."""
_CROWD = 4
"""More animals than this in one blob are a crowd."""
_MARGIN = 4
"""Close-up pixels around an animal in its view."""
_STRIPS = 5


@dataclass(frozen=True, eq=False)
class Body:
    """One look at one animal. Points and sizes are the working picture's."""

    centre: complex
    area: float
    edges: Edges
    contrast: float
    whole: bool
    """The edge of the view cuts off no more than limbs."""
    group: tuple[float, int]
    """The area of all the bodies in its blob, and their number."""
    clump: bool
    """It may hold parts of another animal."""
    look: Look
    blob: Blob
    window: Edges
    mask: Mask
    """It spans the window."""

    @property
    def core(self) -> Edges:
        """A quarter of its area lies beyond each of these."""
        (left, right), (top, bottom) = (
            np.searchsorted(sums := self.mask.sum(axis).cumsum(), (sums[-1] / 4, sums[-1] * 3 / 4)).tolist()
            for axis in (0, 1)
        )
        return self._placed(left, top, right + 1, bottom + 1)

    @property
    def strips(self) -> list[Edges]:
        """Boxes side by side that cover it."""
        rows = math.ceil(len(self.mask) / _STRIPS)
        boxes = (
            (top, cv2.boundingRect(self.mask[top : top + rows])) for top in range(0, len(self.mask), rows)
        )
        return [
            self._placed(x, top + y, x + wide, top + y + high) for top, (x, y, wide, high) in boxes if wide
        ]

    def _placed(self, left: int, top: int, right: int, bottom: int) -> Edges:
        """From the mask's pixels."""
        x, y, far_x, far_y = self.window
        along, across = (far_x - x) / self.mask.shape[1], (far_y - y) / self.mask.shape[0]
        return x + left * along, y + top * across, x + right * along, y + bottom * across

    def view(self, viewport: Viewport) -> View:
        crop = viewport.crop(self.look.frame.image, self.window)
        return View(crop.copy(), viewport.turn_back(self.mask).copy())

    def stood_in(self, look: Look) -> bool:
        """Whether an earlier look shows the same in this place, as it does for weed or a shifted rail."""
        left, top, right, bottom = map(round, self.window)
        window = np.s_[top:bottom, left:right]
        change = cv2.absdiff(self.look.picture[window], look.picture[window])
        inside = cv2.resize(self.mask, change.shape[1::-1], interpolation=cv2.INTER_AREA) > 127
        return bool(np.count_nonzero(change[inside].max(axis=1) > 16) < 0.3 * np.count_nonzero(inside))

    def in_look(self, look: Look, blob: Blob) -> "Body | None":
        """The same outline in another look, if the blob lies there just as it does here."""
        shift = blob.centre - self.blob.centre
        stirred = max(
            abs(was - now) for was, now in zip(shifted(self.blob.edges, shift), blob.edges, strict=True)
        )
        left, top, right, bottom = shifted(self.window, shift)
        inside = min(left, top, look.mask.shape[1] - right, look.mask.shape[0] - bottom) >= 0
        if inside and stirred < 1.5 and abs(blob.area / self.blob.area - 1) < 0.1:
            return replace(self, look=look, window=(left, top, right, bottom))
        return None


def find_bodies(
    segmenter: Segmenter, look: Look, blob: Blob, sizes: Sizes, *, lone: bool = False
) -> list[Body]:
    """Crumbs included. `lone` says that the blob is known to hold one animal."""
    usual = min(sizes.usual or math.inf, blob.area)
    close = segmenter.close_up(look, blob, usual)
    scale = close.zoom.real * close.zoom.imag
    mask = _without_specks(close.mask, 1.4 * usual * scale)
    area = cv2.countNonZero(mask) / scale
    if area < segmenter.least_area:
        return []
    if not lone and sizes.dwarfs_the_guess(area) and _is_convex(_without_specks(mask.copy(), area * scale)):
        sizes.guess_afresh(blob.area)
        return find_bodies(segmenter, look, blob, sizes, lone=True)
    masks = [mask]
    if not lone and (sizes.guessing or area > _PAIR * sizes.usual) and not _is_convex(mask):
        # A guess may rest on specks or on heaps, so until sizes are known the network finds its own.
        known = None if sizes.guessing else sizes.usual * scale
        pieces = part(close.image, mask, known)
        share = np.clip(sizes.runt / sizes.usual, *_PIECE) if known else _PIECE[0]
        masks = _rejoined(pieces, share * (known or cv2.countNonZero(pieces[0])))
    bodies = (_body(close, look, blob, one, masks, sizes) for one in masks)
    # A crowd encloses patches of deep shade, which are smaller than the animals around them.
    least = max(segmenter.least_area, sizes.runt * (len(masks) > _CROWD))
    return [body for body in bodies if body and body.area >= least]


def _is_convex(mask: Mask) -> bool:
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.countNonZero(mask) > _CONVEX * cv2.contourArea(cv2.convexHull(np.concatenate(contours)))


def _rejoined(pieces: list[Mask], least: float) -> list[Mask]:
    """A piece too small to be an animal, such as a claw, goes back to the one that it touches most."""
    while len(pieces) > 1 and cv2.countNonZero(pieces[-1]) < least:
        last = pieces.pop()
        contacts = [_contact(last, [piece]) for piece in pieces]
        if any(contacts):
            pieces[contacts.index(max(contacts))] |= last
            pieces.sort(key=cv2.countNonZero, reverse=True)
    return pieces


def _contact(mask: Mask, group: list[Mask]) -> int:
    """The length along which it touches the others."""
    rim = grown(mask, 3)
    return sum(cv2.countNonZero(both(rim, other)) for other in group if other is not mask)


def _without_specks(mask: Mask, usual: float) -> Mask:
    """Drops specks, and the limbs of neighbours, that lie clear of any body."""
    contours = cv2.findContours(grown(mask, 3), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(contours) > 1:
        areas = [cv2.contourArea(contour) for contour in contours]
        least = _SPECK * min(max(areas), usual)
        specks = [contour for contour, area in zip(contours, areas, strict=True) if area < least]
        cv2.drawContours(mask, specks, -1, (0,), cv2.FILLED)
    return mask


def _body(close: CloseUp, look: Look, blob: Blob, mask: Mask, group: list[Mask], sizes: Sizes) -> Body | None:
    x, y, width, height = cv2.boundingRect(mask)
    left, top = max(0, x - _MARGIN), max(0, y - _MARGIN)
    right, bottom = min(mask.shape[1], x + width + _MARGIN), min(mask.shape[0], y + height + _MARGIN)
    own = mask[top:bottom, left:right]
    moments, depth = cv2.moments(own, binaryImage=True), cv2.distanceTransform(own, cv2.DIST_L2, 3)
    pixels, radius = moments["m00"], min(cv2.minMaxLoc(depth)[1], width / 2, height / 2)
    first, last = close.place(left, top), close.place(right, bottom)
    across, along = look.mask.shape
    gaps = (first.real, first.imag, along - last.real, across - last.imag)
    sides = (depth[:, 0], depth[0], depth[:, -1], depth[-1])
    cut = any(
        gap < 0.1 and side.max() > max(1.5, 0.3 * radius) for gap, side in zip(gaps, sides, strict=True)
    )
    slender = pixels > radius**2 * min(_SLENDER, 9 * radius) or pixels < _SPARSE * width * height
    rail = min(gaps[1], gaps[3]) < 0.1 and width > _RAIL * height
    if slender or rail or not (contrast := close.outline.contrast_of(mask)):
        return None
    area = pixels / close.zoom.real / close.zoom.imag
    clump = area > sizes.outsize or (len(group) > 1 and _contact(mask, group) > 2 * radius)
    corner, far = close.place(x, y), close.place(x + width, y + height)
    return Body(
        centre=close.place(left + moments["m10"] / pixels + 0.5, top + moments["m01"] / pixels + 0.5),
        area=area,
        edges=(corner.real, corner.imag, far.real, far.imag),
        contrast=contrast,
        whole=not cut,
        group=(area * sum(map(cv2.countNonZero, group)) / pixels, len(group)),
        clump=clump,
        look=look,
        blob=blob,
        window=(first.real, first.imag, last.real, last.imag),
        mask=own,
    )
