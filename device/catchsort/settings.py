"""A station's settings: one TOML file, which flags override."""

import difflib
import os
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from catchsort.cameras import CameraSettings
from catchsort.errors import SettingsError
from catchsort.types import CHECK, PASS, REJECT, Direction

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SYSTEM_SETTINGS = Path("/etc/catchsort/catchsort.toml")
BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


def default_state() -> Path:
    """The service's state folder under systemd, and the user's own otherwise."""
    if folder := os.environ.get("STATE_DIRECTORY"):
        return Path(folder.split(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "catchsort"


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


def _one_or_more(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _comma_separated(value: object) -> object:
    numbers = value.split(",") if isinstance(value, str) else value
    if not isinstance(numbers, list | tuple) or len(numbers) != 4:
        raise ValueError("give four numbers: X,Y,W,H")
    return numbers


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("must be printable text")
    return name


File = Annotated[Path, AfterValidator(_beside_settings)]
Name = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_printable)]
Offset = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=16)]
Region = Annotated[tuple[Offset, Offset, Size, Size], BeforeValidator(_comma_separated)]
Pins = Annotated[tuple[Annotated[int, Field(ge=0, strict=True)], ...], BeforeValidator(_one_or_more)]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )


class BeltSettings(Table):
    region: Region | None = None
    direction: Direction | None = None
    mm_per_px: float | None = Field(default=None, gt=0, le=100)
    views: int = Field(default=2, ge=1, le=8)


class BrokerSettings(Table):
    url: str = Field(repr=False)
    username: str | None = None
    password: SecretStr | None = None
    password_file: File | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    keepalive_s: int = Field(default=10, ge=5, le=3600)
    events_per_second: int = Field(default=4000, ge=1)
    photos_per_second: float = Field(default=2, ge=0, le=100)
    home_assistant: bool = True

    @field_validator("protocol", mode="before")
    @classmethod
    def _protocol_as_text(cls, protocol: object) -> str:
        return str(protocol)

    @field_validator("url")
    @classmethod
    def _whole_url(cls, url: str) -> str:
        url = url if "://" in url else f"mqtt://{url}"
        try:
            parts = urlsplit(url)
            host = (parts.hostname or "").encode("idna")
            # A / or # in a password would make the user's name the host.
            whole = url.count("@") == parts.netloc.count("@")
            if parts.scheme in BROKER_PORTS and host and whole and parts.port != 0:
                return url
        except ValueError:
            pass  # its message could quote part of a password
        raise ValueError(
            "give mqtt://HOST[:PORT], or mqtts://, ws:// or wss://; percent-encode a password in it"
        )

    @model_validator(mode="after")
    def _certificates_need_tls(self) -> "BrokerSettings":
        if (self.ca_file or self.cert_file or self.key_file) and not self.tls:
            raise ValueError("certificates are set, but the url is not mqtts:// or wss://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme in ("mqtts", "wss")

    @property
    def name(self) -> str:
        """The URL as it may appear in logs: without a user or password."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class GateSettings(Table):
    distance_mm: float = Field(gt=0, le=50_000)
    pins: dict[Name, Pins] = Field(min_length=1)
    chip: int | None = Field(default=None, ge=0)
    active_high: bool = True
    aim: Literal["front", "centre"] = "front"
    lead_ms: float = Field(default=30, ge=0, le=2000)
    hold_ms: float = Field(default=30, ge=0, le=2000)
    longest_stop_s: float = Field(default=1, ge=0, le=60)

    @field_validator("pins")
    @classmethod
    def _lanes_differ(cls, pins: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
        if CHECK in pins:
            raise ValueError("check is where the gate rests, so it takes no pin")
        if len({frozenset(lane) for lane in pins.values() if lane}) < len(pins):
            raise ValueError("each lane needs a pin, or a list of pins, that no other lane has")
        return pins


class Rule(Table):
    lane: Name
    sex: Literal["male", "female"] | None = None
    min_length_mm: float | None = Field(default=None, gt=0)
    max_length_mm: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> "Rule":
        if self.min_length_mm and self.max_length_mm and self.min_length_mm >= self.max_length_mm:
            raise ValueError("min_length_mm must be below max_length_mm")
        return self


class LaneSettings(Table):
    rules: tuple[Rule, ...] = ()
    without_health: bool = False

    @model_validator(mode="after")
    def _something_sorts(self) -> "LaneSettings":
        if self.without_health and not self.rules:
            raise ValueError("without_health needs at least one rule to sort by")
        return self


class StorageSettings(Table):
    keep_days: float = Field(default=90, gt=0)
    events_mb: float = Field(default=4000, ge=1)
    photos_mb: float = Field(default=2000, ge=0)
    min_free_mb: float = Field(default=200, ge=0)


class Settings(Table):
    version: Literal[1] = 1
    station: Name = Field(default_factory=lambda: socket.gethostname().split(".")[0] or "station")
    source: str | None = Field(default=None, repr=False)
    model: Annotated[tuple[File, ...], BeforeValidator(_one_or_more), Field(max_length=2)] = ()
    state: File = Field(default_factory=default_state)
    threads: int = Field(default=1, ge=1, le=64)
    camera: CameraSettings = CameraSettings()
    belt: BeltSettings = BeltSettings()
    broker: BrokerSettings | None = None
    gate: GateSettings | None = None
    lanes: LaneSettings = LaneSettings()
    storage: StorageSettings = StorageSettings()

    @field_validator("version", mode="before")
    @classmethod
    def _not_newer(cls, version: object) -> object:
        if isinstance(version, int) and version > 1:
            raise ValueError("this file is for a newer Catchsort: upgrade it")
        return version

    @field_validator("source", mode="before")
    @classmethod
    def _source_as_text(cls, source: object, info: ValidationInfo) -> str:
        beside = Path(info.context or "") / str(source)
        return str(beside) if info.context and source and os.path.exists(beside) else str(source)  # noqa: PTH110

    @model_validator(mode="after")
    def _gate_reaches_every_lane(self) -> "Settings":
        if self.gate:
            used = {rule.lane for rule in self.lanes.rules} - {CHECK}
            if unwired := used - self.gate.pins.keys():
                raise ValueError(f"a rule sends animals to '{min(unwired)}', which has no pin in gate.pins")
            if unused := self.gate.pins.keys() - used - {PASS, REJECT}:
                raise ValueError(f"gate.pins has '{min(unused)}', which is not pass, reject or a rule's lane")
        return self


def load_settings(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Settings:
    """The settings in `path`, or the defaults without one.

    `flags` maps dotted names, such as `broker.url`, to values that win; None and () mean not given.
    """
    values = _read(path) if path else {}
    if isinstance(values.get("broker"), str):
        values["broker"] = {"url": values["broker"]}
    given = {name: value for name, value in (flags or {}).items() if value not in (None, ())}
    for name, value in given.items():
        table, _, key = name.rpartition(".")
        target = values.setdefault(table, {}) if table else values
        if isinstance(target, dict):
            target[key] = _from_here(value)
    try:
        settings = Settings.model_validate(values, context=path.absolute().parent if path else None)
    except ValidationError as error:
        name, problem = _explain(error)
        in_file = path and not any(f"{name}.".startswith(f"{flag}.") for flag in given)
        raise SettingsError(f"{path}: {problem}" if in_file else problem) from None
    return settings.model_copy(update={"source": given["source"]}) if "source" in given else settings


def _from_here(value: object) -> object:
    """Paths in flags start from the working folder, not from the settings file's."""
    if isinstance(value, list | tuple):
        return [_from_here(item) for item in value]
    return value.expanduser().absolute() if isinstance(value, Path) else value


def _read(path: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: cannot read the settings: {error.strerror}") from None
    except ValueError as error:
        raise SettingsError(f"{path}: not a UTF-8 TOML file: {error}") from None
    return values


def _explain(error: ValidationError) -> tuple[str, str]:
    """The dotted name of the first bad setting, and one line about it that never quotes its value."""
    # A misspelt name also makes the right one missing, and is the better thing to report.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    name = ".".join(part for part in first["loc"] if isinstance(part, str))
    if first["type"] == "extra_forbidden":
        names = _setting_names()
        close = [known for known in names if known.rpartition(".")[2] == first["loc"][-1]]
        close = close or difflib.get_close_matches(name, names, n=1)
        return name, f"unknown setting {name!r}" + (f"; did you mean '{close[0]}'?" if close else "")
    problem = first["msg"].removeprefix("Value error, ")
    return name, f"{name}: {problem}" if name else problem


def _setting_names() -> list[str]:
    tables: dict[str, type[BaseModel]] = {
        "": Settings,
        "camera.": CameraSettings,
        "belt.": BeltSettings,
        "broker.": BrokerSettings,
        "gate.": GateSettings,
        "lanes.": LaneSettings,
        "lanes.rules.": Rule,
        "storage.": StorageSettings,
    }
    return [prefix + name for prefix, table in tables.items() for name in table.model_fields]
