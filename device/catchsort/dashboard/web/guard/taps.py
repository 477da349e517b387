"""When the operator tapped. A stalled tablet can deliver a tap long after they have walked away.

Every response tells the browser the dashboard's clock, and `page.js` stamps each tap with it.
"""

import math
import time

from flask import request

CLOCK_HEADER, TAP_HEADER, TAP_FIELD = "X-Clock", "X-Tapped", "tapped"
DRIFT_S = 0.25


def clock() -> str:
    return f"{time.monotonic():.3f}"


def tap_time() -> float:
    """On the monotonic clock. A request without a stamp, as a script sends, counts from its arrival."""
    now = time.monotonic()
    tapped = request.headers.get(TAP_HEADER, request.form.get(TAP_FIELD, now, float), float)
    # A stamp from the future was made before this machine last started.
    return min(tapped, now) if tapped <= now + DRIFT_S else -math.inf
