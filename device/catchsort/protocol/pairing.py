"""The pairing code: a station's secret key, short enough to type with wet hands."""

import logging
import re
import secrets
from pathlib import Path

from catchsort.core.disk.files import write_whole
from catchsort.core.errors import SettingsError

log = logging.getLogger(__name__)

CODE_FILE = "pairing-code"
ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
"""Crockford's base 32, which leaves out the letters that look like digits."""
LENGTH = 20
"""100 bits: beyond guessing, even offline from a captured command."""


def station_key(state: Path) -> str:
    """The code in a station's state folder, made on first use. A disk fault must not stop the sorting."""
    if key := stored_key(state):
        return key
    key = "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))
    try:
        write_whole(state / CODE_FILE, show_code(key) + "\n")
    except OSError as error:
        log.error("Cannot save a pairing code, so no dashboard can command this station: %s", error)
    return key


def stored_key(state: Path) -> str | None:
    try:
        return read_code((state / CODE_FILE).read_text(encoding="utf-8", errors="replace"))
    except (FileNotFoundError, SettingsError):
        return None


def read_code(typed: str) -> str:
    """The key in a code as someone typed it: any case, any spacing, O for 0 and I or L for 1."""
    key = re.sub(r"[\W_]", "", typed).upper().translate(str.maketrans("OIL", "011"))
    if len(key) != LENGTH or not set(key) <= set(ALPHABET):
        raise SettingsError(f"A pairing code has {LENGTH} letters and digits, like 7K2QD-M9XA4-0TPW6-HC3RB.")
    return key


def show_code(key: str) -> str:
    return "-".join(key[start : start + 5] for start in range(0, LENGTH, 5))
