"""The lot and the belt's set-up, from the settings and the dashboard, kept across restarts."""

import json
import logging
import threading
from collections.abc import Collection

from pydantic import BaseModel

from catchsort.core.disk.files import write_whole
from catchsort.core.disk.versions import refuse_newer
from catchsort.core.errors import CameraError, StateError
from catchsort.protocol.commands import SETUP_FIELDS, Setup
from catchsort.settings import Settings
from catchsort.station.remote.fitting import IN_PIXELS, Fitted, Picture, fit
from catchsort.vision.counter import check_region

log = logging.getLogger(__name__)

FORMAT = 1


class Choices(BaseModel, frozen=True):
    v: int = FORMAT
    lot: str | None = None
    setup: Setup = Setup()
    marked_on: dict[str, Picture] = {}
    """The picture that `region` and `mm_per_px` each belong to. One that has none takes the next."""
    configured: Setup = Setup()
    """What the settings said at the last start. A setting that has changed since then wins."""
    configured_picture: tuple[int, int] | None = None


class SavedChoices:
    """`read_only` is for looking at a station's state from outside, as the doctor does."""

    def __init__(self, settings: Settings, *, read_only: bool = False) -> None:
        self._path = settings.state / "station.json"
        self._read_only = read_only
        self._lock = threading.Lock()
        self._damage: str | None = None
        self._fitted: Fitted | None = None
        self._choices = self._read()
        self._keep(_with_settings(self._choices, settings))

    @property
    def lot(self) -> str | None:
        return self._choices.lot

    @property
    def setup(self) -> Setup:
        """What holds for the latest picture; before the first, what was chosen."""
        return self._fitted.setup if self._fitted else self._choices.setup

    @property
    def fault(self) -> str | None:
        """What the operator has to set up again."""
        return self._damage or (self._fitted.fault if self._fitted else None)

    def setup_for(self, width: int, height: int, field: str | None = None) -> Setup:
        """The set-up that holds for such a picture. It has no scale if that is in doubt.

        `field` names the part of the sensor that the picture shows, where the camera can tell.
        """
        fitted, picture = self._fitted, Picture(width, height, field)
        if fitted is None or fitted.picture != picture:
            with self._lock:
                self._keep(_tied_to(picture, self._choices))
                fitted = self._fitted = fit(self._choices.setup, self._choices.marked_on, picture)
        return fitted.setup

    def set_lot(self, lot: str | None) -> None:
        with self._lock:
            self._save(self._choices.model_copy(update={"lot": lot}))

    def apply(
        self, setup: Setup, fields: Collection[str] = SETUP_FIELDS, size: tuple[int, int] | None = None
    ) -> None:
        """Take these fields of a set-up that was marked on a picture of this size, or on the latest one."""
        with self._lock:
            old, fitted = self._choices, self._fitted
            changes = {name: getattr(setup, name) for name in fields}
            if fitted is not None:
                picture = fitted.picture
                if size not in (None, (picture.width, picture.height)):
                    raise CameraError("The camera's picture has changed size. Mark it again on the new one.")
                # The region in use was on the operator's screen, so saving confirms it.
                changes.setdefault("region", fitted.setup.region)
            new = old.setup.model_copy(update=changes)
            marked_on = {name: then for name, then in old.marked_on.items() if name not in changes}
            choices = old.model_copy(update={"setup": new, "marked_on": marked_on})
            if fitted is not None:
                check_region(new.region, picture.width, picture.height, new.direction)
                self._save(_tied_to(picture, choices))
                self._fitted = fit(new, self._choices.marked_on, picture)
            elif size or changes.get("region"):
                raise CameraError("The camera has given no picture yet.")
            else:
                self._save(choices)

    def _save(self, choices: Choices) -> None:
        """Nothing changes unless it is on the disk."""
        try:
            write_whole(self._path, choices.model_dump_json())
        except OSError as error:
            raise StateError(f"The station cannot save this: {error.strerror}.") from error
        self._choices, self._damage = choices, None

    def _keep(self, choices: Choices) -> None:
        """For what the station works out by itself, and must use even if the disk fails."""
        if choices != self._choices and not (self._read_only or self._damage):
            try:
                self._save(choices)
            except StateError as error:
                log.error("%s: %s", self._path, error)
        self._choices = choices

    def _read(self) -> Choices:
        try:
            values = json.loads(self._path.read_bytes())
            refuse_newer(self._path, values["v"], FORMAT)
            return Choices.model_validate(values)
        except FileNotFoundError:
            return Choices()
        except (OSError, ValueError, KeyError, TypeError):
            self._damage = f"{self._path.name} is damaged: set the lot, region and scale again"
            return Choices()


def _with_settings(stored: Choices, settings: Settings) -> Choices:
    """Of the settings and the dashboard, the one that changed a value last decides it."""
    belt = settings.belt
    configured = Setup(**{name: getattr(belt, name) for name in SETUP_FIELDS})
    changed = {name: value for name, value in configured if value != getattr(stored.configured, name)}
    setup = stored.setup.model_copy(update=changed)
    marked_on = {name: picture for name, picture in stored.marked_on.items() if name not in changed}
    for name in IN_PIXELS:
        restated = name in changed or belt.picture != stored.configured_picture
        if belt.picture and restated and getattr(setup, name) == getattr(configured, name):
            marked_on[name] = Picture(*belt.picture)
    return Choices(
        lot=stored.lot,
        setup=setup,
        marked_on=marked_on,
        configured=configured,
        configured_picture=belt.picture,
    )


def _tied_to(picture: Picture, choices: Choices) -> Choices:
    """Gives this picture to the values that have none yet, or only its size."""
    size_only = picture._replace(field=None)
    adopted = {
        name: picture
        for name in IN_PIXELS
        if getattr(choices.setup, name) is not None and choices.marked_on.get(name) in (None, size_only)
    }
    return choices.model_copy(update={"marked_on": choices.marked_on | adopted})
