"""The payloads of the `photo` and `photo-request` topics, and why a photo is kept."""

import zlib
from typing import Literal

from pydantic import Base64Bytes, Field

from catchsort.core.verdict import CHECK
from catchsort.protocol.events import AnimalEvent, Payload

Chosen = Literal["random", "doubtful", "routine"]

RANDOM_ONE_IN = 20
MAX_PHOTO_BYTES = 300_000
MAX_PHOTOS_ASKED = 200


class Photo(Payload):
    """Base64Bytes fields are built from base64 and read as the bytes themselves."""

    id: str
    """The event's."""
    stream: str
    seq: int = Field(ge=1, lt=2**63)
    jpeg: Base64Bytes = Field(max_length=MAX_PHOTO_BYTES)
    """The best view as the camera saw it, with belt around the animal: what training takes."""
    evidence_jpeg: Base64Bytes | None = Field(default=None, max_length=MAX_PHOTO_BYTES)
    """The same animal with the evidence for sick drawn on it."""


class PhotoRequest(Payload):
    stream: str
    seqs: list[int] = Field(max_length=MAX_PHOTOS_ASKED)


def chosen(event: AnimalEvent) -> Chosen:
    """Why an animal's photo matters. Random ones are drawn blind to the verdict, so they can set thresholds.

    With no health model nothing selects among the animals, so all of them are a fair sample.
    """
    if event.health_model is None or zlib.crc32(event.id.encode()) % RANDOM_ONE_IN == 0:
        return "random"
    return "doubtful" if event.lane == CHECK else "routine"
