"""JSON Schemas of the payloads, made from the same classes that read and write them."""

from typing import Any

from pydantic import BaseModel

from catchsort.protocol.alarms import Alarm
from catchsort.protocol.commands import Command, Reply
from catchsort.protocol.events import AnimalEvent, Status, Totals
from catchsort.protocol.history import History, Received, SeqRange
from catchsort.protocol.photos import Photo, PhotoRequest
from catchsort.protocol.signing import Envelope

PAYLOADS: dict[str, type[BaseModel]] = {
    "animal": AnimalEvent,
    "totals": Totals,
    "status": Status,
    "alarm": Alarm,
    "photo": Photo,
    "photo-request": PhotoRequest,
    "resend": SeqRange,
    "history": History,
    "received": Received,
    "envelope": Envelope,
    "command": Command,
    "reply": Reply,
}


def schema(name: str) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **PAYLOADS[name].model_json_schema()}
