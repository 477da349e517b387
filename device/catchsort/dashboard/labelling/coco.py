"""COCO annotations for stations' photos, each of which shows one animal."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import simplejpeg

from catchsort.core.types import LABELS
from catchsort.model.views.stored_view import read_outline

CATEGORIES = (*LABELS["health"], "animal")
"""An annotation has one category, so that is its health. Every label is also among its attributes."""


class Coco:
    def __init__(self) -> None:
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def add(self, file: str, jpeg: bytes, columns: Mapping[str, str]) -> None:
        number = len(self._images) + 1
        height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
        self._images.append({"id": number, "file_name": file, "width": width, "height": height})
        self._annotations.append(
            {
                "id": number,
                "image_id": number,
                "category_id": CATEGORIES.index(columns["health"] or "animal") + 1,
                "iscrowd": 0,
                **_shape(jpeg, width, height),
                "attributes": {name: value for name, value in columns.items() if value},
            }
        )

    def document(self) -> dict[str, Any]:
        return {
            "info": {"description": "Photos labelled in Catchsort's dashboard"},
            "licenses": [],
            "categories": [{"id": number, "name": name} for number, name in enumerate(CATEGORIES, 1)],
            "images": self._images,
            "annotations": self._annotations,
        }


def _shape(jpeg: bytes, width: int, height: int) -> dict[str, Any]:
    """The outline that the station kept in the photo, or without one the whole photo."""
    mask = read_outline(jpeg, np.empty((height, width, 0), np.uint8))
    if mask is None or not mask.any():
        return {"bbox": [0, 0, width, height], "area": width * height, "segmentation": []}
    mask = cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return {
        "bbox": list(cv2.boundingRect(mask)),
        "area": cv2.countNonZero(mask),
        "segmentation": [contour.ravel().tolist() for contour in contours if len(contour) >= 3],
    }
