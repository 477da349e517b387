"""The files that commit 29159d1 wrote. `tests/released/make.py` says what is in them."""

import json
import shutil
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "released" / "29159d1"


def released_copy(folder):
    """A copy to open. Even reading a database in place would change it."""
    return shutil.copytree(RELEASED, folder / "released")


def released_json(name):
    return json.loads((RELEASED / name).read_bytes())
