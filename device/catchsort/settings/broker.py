"""The `[broker]` table."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import (
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from catchsort.settings.base import File, Table

BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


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
