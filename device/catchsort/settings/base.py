"""What the tables of the settings file have in common."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
)

from catchsort.core.disk.paths import expand_home
from catchsort.core.errors import SettingsError


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    try:
        return Path(info.context or "") / expand_home(path)
    except SettingsError as error:
        raise ValueError(error) from None  # so that the message names the setting


def one_or_more(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("must be printable text")
    return name


File = Annotated[Path, AfterValidator(_beside_settings)]
Name = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_printable)]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )
