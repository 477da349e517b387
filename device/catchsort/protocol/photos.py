"""The payloads of the `photo` and `photo-request` topics, and why a photo is kept."""

import zlib
from typing import Literal

from pydantic import Base64Bytes, Field

from catchsort.core.verdict import CHECK, REJECT
from catchsort.protocol.events import AnimalEvent, Payload
from catchsort.protocol.limits import Name, Seq

Chosen = Literal["random", "doubtful", "routine"]

ROUTINE, FOR_REVIEW, REJECTED = 0, 1, 2
RANDOM_ONE_IN = 20
MAX_PHOTO_BYTES = 300_000
MAX_PHOTOS_ASKED = 200


class Photo(Payload):
    """Base64Bytes fields are built from base64 and read as the bytes themselves."""

    id: Name
    """The event's."""
    stream: Name
    seq: Seq
    jpeg: Base64Bytes = Field(max_length=MAX_PHOTO_BYTES)
    """The best view as the camera saw it, with belt around the animal: what training takes."""
    evidence_jpeg: Base64Bytes | None = Field(default=None, max_length=MAX_PHOTO_BYTES)
    """The same animal with the evidence for sick drawn on it."""


class PhotoRequest(Payload):
    stream: Name
    seqs: list[Seq] = Field(max_length=MAX_PHOTOS_ASKED)


def chosen(event: AnimalEvent) -> Chosen:
    """Why an animal's photo matters. Random ones are drawn blind to the verdict, so they can set thresholds.

    With no health model nothing selects among the animals, so all of them are a fair sample.
    """
    if event.health_model is None or zlib.crc32(event.id.encode()) % RANDOM_ONE_IN == 0:
        return "random"
    return "doubtful" if event.lane == CHECK else "routine"


def worth(event: AnimalEvent) -> int:
    """How much an animal's photo is worth keeping. Those worth least are deleted first."""
    if event.lane == REJECT or event.health == "sick":
        return REJECTED
    return ROUTINE if chosen(event) == "routine" else FOR_REVIEW
