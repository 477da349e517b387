"""From a photo or a view to a row of a model's input, alike in training and on the station."""

import base64
import io
import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.errors import ModelError
from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, View
from catchsort.data.photos import read_photo
from catchsort.data.regions import Region, read_region
from catchsort.model.spec import InputSpec
from catchsort.model.views.framing import frame_view, frame_views, frame_whole
from catchsort.model.views.stored_view import stored_outline
from catchsort.vision.segment.photo import cut_out

DECODE_SIDE = 512
CROP_MARGIN = 0.03


def photo_view(path: Path, spec: InputSpec, region: Region | None = None) -> View:
    """The part of a photo, or of a region marked in it, that a model looks at, no larger than it can use."""
    if region is None:
        return animal_view(open_photo(path, spec), spec)
    marked = read_region(path, region, at_least=max(DECODE_SIDE, spec.width, spec.height))
    return _reduced(_marked_animal(marked, region, spec), spec)


def open_photo(path: Path, spec: InputSpec) -> View:
    """The whole photo, with a mask only if a station stored the animal's outline in it."""
    photo = read_photo(path, at_least=max(DECODE_SIDE, spec.width, spec.height))
    return View(photo, stored_outline(path, photo))


def animal_view(photo: View, spec: InputSpec) -> View:
    """The animal in a whole photo. A station's own view stays exactly as it was judged."""
    if photo.mask is not None:
        return photo
    return _reduced(_crop(cut_out(photo.image)) if spec.framing == "animal" else photo, spec)


def prepare(view: View, spec: InputSpec) -> Floats:
    """One row of input."""
    if spec.kind == "measurements":
        raise ModelError("this model takes a table of measurements, not pictures")
    if spec.kind == "texture":
        from catchsort.model.views.texture import texture_features

        mask = view.mask if spec.framing == "animal" else None
        return np.asarray(texture_features(view.image, mask), np.float32)
    if spec.framing == "whole":
        return frame_whole(view.image, spec.width, spec.height)
    return frame_view(view, spec.width, spec.height)


def prepare_all(views: Sequence[View], spec: InputSpec) -> Floats:
    """A row for each view."""
    if spec.kind == "pixels" and spec.framing == "animal":
        return np.array(list(frame_views(views, spec.width, spec.height)))
    return np.array([prepare(view, spec) for view in views])


def pack_rows(rows: Floats) -> str:
    """Rows of input as text, for the model file's reference."""
    buffer = io.BytesIO()
    np.save(buffer, rows, allow_pickle=False)
    return base64.b64encode(zlib.compress(buffer.getvalue(), 9)).decode()


def unpack_rows(text: str) -> Floats:
    rows: Floats = np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))), allow_pickle=False)
    return rows


def _marked_animal(marked: View, region: Region, spec: InputSpec) -> View:
    """An outline is the animal's mask. In a box, the animal is cut out as from a photo of its own."""
    if spec.framing == "animal":
        if region.is_outline:
            return _crop(marked)
        found = cut_out(marked.image).mask
        if found is not None and marked.mask is not None:
            inside = found & cv2.resize(marked.mask, found.shape[::-1], interpolation=cv2.INTER_NEAREST)
            if inside.any():
                return _crop(View(marked.image, inside))
    return View(_crop(marked).image)


def _reduced(view: View, spec: InputSpec) -> View:
    side = max(2 * spec.width, 2 * spec.height, DECODE_SIDE // 2)
    return View(np.ascontiguousarray(shrink(view.image, side)), view.mask)


def _crop(view: View) -> View:
    if view.mask is None:
        return view
    left, top, across, down = cv2.boundingRect(view.mask)
    margin = round(CROP_MARGIN * max(across, down)) + 1
    limit = np.array(view.mask.shape)
    low = np.maximum([top - margin, left - margin], 0)
    high = np.minimum([top + down + margin, left + across + margin], limit)
    start, end = (np.rint(corner * view.image.shape[:2] / limit).astype(int) for corner in (low, high))
    return View(
        view.image[start[0] : end[0], start[1] : end[1]], view.mask[low[0] : high[0], low[1] : high[1]].copy()
    )
