"""Fills a template into one file that needs no other, pictures included."""

import base64
from pathlib import Path

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined

from catchsort.core.errors import PhotoError
from catchsort.core.pictures import shrink
from catchsort.data.photos import read_photo


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thumbnail"] = _thumbnail
    page = environment.get_template(template).render(values)
    path.write_text(page, encoding="utf-8", errors="replace")


def _thumbnail(path: Path | str, side: int = 128) -> str:
    try:
        image = shrink(read_photo(Path(path), at_least=side), side)
    except PhotoError:
        return "data:,"
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.data).decode()
