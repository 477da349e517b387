"""Reads what stations publish. Anyone can publish anything, so its size and sender are checked here."""

import simplejpeg

from catchsort.protocol.events import AnimalEvent, Status, Totals
from catchsort.protocol.history import History
from catchsort.protocol.photos import Photo
from catchsort.protocol.topics import split_topic

Message = AnimalEvent | Status | Totals | History | Photo

KINDS: dict[str, type[Message]] = {
    "animal": AnimalEvent,
    "status": Status,
    "totals": Totals,
    "history": History,
    "photo": Photo,
}
LARGEST = {"history": 2**20, "photo": 2**20, "status": 2**17, "totals": 2**17, "animal": 2**13}
MOST_PIXELS = 4096 * 4096


def read_message(topic: str, payload: bytes) -> Message:
    """Raises ValueError for anything that is not a well-formed message of the station in its topic."""
    station, kind = split_topic(topic) or ("", "")
    if kind not in KINDS or len(payload) > LARGEST[kind]:
        raise ValueError("not a station's topic, or too large")
    message = KINDS[kind].model_validate_json(payload)
    parts = [*message.events, *message.totals] if isinstance(message, History) else []
    if any(each.station != station for each in (message, *parts)):
        raise ValueError("the topic names another station")
    if isinstance(message, Photo):
        for jpeg in filter(None, (message.jpeg or b"empty", message.evidence_jpeg)):
            height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
            if height * width > MOST_PIXELS:
                raise ValueError("the photo is too large")
    return message
