"""Reads what stations publish. Anyone can publish anything, so sizes and ranges are checked here."""

import simplejpeg

from catchsort.protocol.events import AnimalEvent, Payload, Status, Totals
from catchsort.protocol.history import MAX_RESENT, History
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
LARGEST = {"history": 2**20, "photo": 2**20, "status": 2**14, "totals": 2**14, "animal": 2**12}
LONGEST_NAME = 200
HIGHEST_SEQ = 2**53
MOST_PIXELS = 4096 * 4096


def read_message(topic: str, payload: bytes) -> Message:
    """Raises ValueError for anything that is not a well-formed message of the station in its topic."""
    station, kind = split_topic(topic) or ("", "")
    if kind not in KINDS or len(payload) > LARGEST[kind]:
        raise ValueError("not a station's topic, or too large")
    message = KINDS[kind].model_validate_json(payload)
    _check(message, station)
    if isinstance(message, History):
        if len(message.events) > MAX_RESENT:
            raise ValueError("too many events")
        for event in message.events:
            _check(event, station)
    elif isinstance(message, Photo):
        for jpeg in filter(None, (message.jpeg or b"empty", message.evidence_jpeg)):
            height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
            if height * width > MOST_PIXELS:
                raise ValueError("the photo is too large")
    return message


def _check(message: Payload, station: str) -> None:
    if message.station != station:
        raise ValueError("the topic names another station")
    fields = vars(message)
    for name in ("station", "id", "stream", "lot", "lane", "health_model"):
        if len(fields.get(name) or "") > LONGEST_NAME:
            raise ValueError(f"{name} is too long")
    for name in ("seq", "last_seq", "backlog", "health_sick_n", "health_healthy_n"):
        if not 0 <= (fields.get(name) or 0) <= HIGHEST_SEQ:
            raise ValueError(f"{name} is out of range")
    for name in ("health_sensitivity", "health_specificity"):
        if not 0 <= (fields.get(name) or 0) <= 1:
            raise ValueError(f"{name} is out of range")
