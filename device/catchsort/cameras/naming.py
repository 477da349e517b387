"""How a camera is named to others."""

import re


def without_secrets(source: str) -> str:
    """A source as it may appear in logs and in `status`. Cameras take passwords in queries and paths too."""
    if source.startswith("gst:"):
        return " ".join(source.split()[:1])
    if "://" not in source:
        return source
    scheme, rest = source.split("://", 1)
    return f"{scheme}://{re.split(r'[/?#;]', rest.rpartition('@')[2])[0]}"
