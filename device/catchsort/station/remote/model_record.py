"""The file that says which models a station uses, and which it used before."""

import json
import logging
from pathlib import Path

from pydantic import BaseModel

from catchsort.core.disk.versions import refuse_newer
from catchsort.core.errors import ModelError
from catchsort.protocol.commands import ModelInfo

log = logging.getLogger(__name__)

RECORD_FILE = "shelf.json"
FORMAT = 1


class Registered(ModelInfo):
    path: str
    """Relative to the registry's folder for an installed model, absolute for one named in the settings."""


class Record(BaseModel):
    v: int = FORMAT
    configured: dict[str, str]
    """The hashes of the models that the settings named. When those change, the settings win."""
    current: list[Registered]
    previous: list[Registered] | None = None
    may_go_back: bool = False
    """False after a step back, so that a fault never returns to a model that was turned down."""
    failure: str | None = None

    def gone_back(self, failure: str) -> "Record":
        return Record(configured=self.configured, current=self.previous or [], failure=failure)


def read_record(file: Path) -> Record | None:
    try:
        values = json.loads(file.read_bytes())
        refuse_newer(file, values["v"], FORMAT, ModelError)
        return Record.model_validate(values)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError):
        log.error("%s is damaged: using the models named in the settings.", file)
        return None
