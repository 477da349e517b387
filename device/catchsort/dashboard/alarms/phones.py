"""Sends alarms to phones through Apprise. They wait in the database until each phone's service takes them."""

import hashlib
import logging
import sqlite3
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ValidationError

from catchsort.core.disk.files import write_whole
from catchsort.core.errors import SettingsError
from catchsort.core.system.clock import iso_time
from catchsort.core.system.worker import Worker
from catchsort.dashboard.database import Database
from catchsort.dashboard.photos import Photos

if TYPE_CHECKING:
    from apprise import NotifyBase

log = logging.getLogger(__name__)

MOST_PHONES, LONGEST_ADDRESS = 20, 2000
MOST_WAITING = 100
"""For each phone. Past this the oldest are dropped."""
RETRY_S, SLOWEST_RETRY_S = 2.0, 60.0
LATE_S = 120
"""A message that has waited this long says when its alarm was raised."""


class Phone(BaseModel):
    address: str
    """An Apprise URL. It may hold a password, so pages show only the name."""
    name: str

    @property
    def id(self) -> str:
        return hashlib.sha256(self.address.encode()).hexdigest()[:16]


class Stored(BaseModel):
    v: Literal[1] = 1
    phones: list[Phone] = []


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    photo: int | None = None


class Phones(Worker):
    """The addresses are kept apart from the data, so that a backup can omit them."""

    def __init__(self, state: Path, database: Database, photos: Photos) -> None:
        super().__init__("phones")
        self._file, self._database, self._photos = state / "phones.json", database, photos
        self._lock = threading.Lock()
        self._retry_s = RETRY_S
        try:
            self.all = Stored.model_validate_json(self._file.read_bytes()).phones
        except FileNotFoundError:
            self.all = []
        except ValidationError:
            raise SettingsError(
                f"{self._file} is damaged or from a newer Catchsort: remove it, and add the phones again"
            ) from None

    def add(self, address: str, name: str) -> None:
        service = _service(address) if len(address) <= LONGEST_ADDRESS else None
        if service is None:
            raise SettingsError("That is not an address that Apprise knows. One looks like ntfys://my-topic.")
        phone = Phone(address=address, name=name or str(service.service_name))
        with self._lock:
            if len(self.all) >= MOST_PHONES:
                raise SettingsError(f"There are already {MOST_PHONES} addresses. Remove one first.")
            self._save([*(each for each in self.all if each.id != phone.id), phone])

    def remove(self, phone: Phone) -> None:
        with self._lock:
            self._save([each for each in self.all if each.id != phone.id])
        self._database.write("DELETE FROM notices WHERE phone = ?", (phone.id,))

    def waiting(self, phone: Phone) -> int:
        return int(self._database.value("SELECT count(*) FROM notices WHERE phone = ?", (phone.id,)))

    def queue(self, notice: Notice) -> None:
        for phone in self.all:
            with self._database.writing() as db:
                db.execute(
                    "INSERT INTO notices (phone, title, body, photo, queued) VALUES (?,?,?,?,?)",
                    (phone.id, notice.title, notice.body, notice.photo, time.time()),
                )
                db.execute(
                    "DELETE FROM notices WHERE id IN"
                    " (SELECT id FROM notices WHERE phone = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                    (phone.id, MOST_WAITING),
                )
            self.wake()

    def test(self, phone: Phone) -> bool:
        """Send a message now, with the latest photo. Returns whether the service took it."""
        photo = self._database.value("SELECT max(id) FROM photos")
        return self._send(phone, Notice("Catchsort test", "Alarms will arrive here.", photo))

    def step(self) -> float | None:
        try:
            behind = [phone for phone in self.all if not self._deliver(phone)]
        except sqlite3.Error:  # the feed reports a failing database
            behind = self.all
        wait, self._retry_s = self._retry_s, min(2 * self._retry_s, SLOWEST_RETRY_S) if behind else RETRY_S
        return wait if behind else None

    def _deliver(self, phone: Phone) -> bool:
        """Oldest first, until one fails."""
        for row in self._database.rows("SELECT * FROM notices WHERE phone = ? ORDER BY id", (phone.id,)):
            raised = iso_time(row["queued"])[:16].replace("T", " ")
            late = f" Raised at {raised} UTC." if time.time() - row["queued"] > LATE_S else ""
            if self._stopping.is_set() or not self._send(
                phone, Notice(row["title"], row["body"] + late, row["photo"])
            ):
                return False
            self._database.write("DELETE FROM notices WHERE id = ?", (row["id"],))
        return True

    def _send(self, phone: Phone, notice: Notice) -> bool:
        """A service that refuses the photo still gets the words."""
        from apprise import Apprise, NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        service = _service(phone.address)
        if service is None:
            return False
        jpeg = self._photos.picture(notice.photo) if notice.photo and service.attachment_support else None

        def send(photo: bytes | None) -> bool:
            attach = AttachMemory(photo, "animal.jpg", "image/jpeg") if photo else None
            kind, form = NotifyType.WARNING, NotifyFormat.TEXT
            return bool(Apprise(service).notify(notice.body, notice.title, kind, form, attach=attach))

        if send(jpeg):
            return True
        if not jpeg or not send(None):
            return False
        send(jpeg)  # it may have been the network, which has just come back
        return True

    def _save(self, phones: list[Phone]) -> None:
        write_whole(self._file, Stored(phones=phones).model_dump_json(indent=2))
        self.all = phones


def _service(address: str) -> "NotifyBase | None":
    from apprise import Apprise  # slow to load, and most dashboards never need it

    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # it would log every retry, some with the address
    return Apprise.instantiate(address)
