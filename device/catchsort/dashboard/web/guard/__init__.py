"""Which requests the pages obey: from whom, from where and how late."""

from flask_wtf.csrf import generate_csrf as csrf_token

from catchsort.dashboard.web.guard.access import Access, is_loopback
from catchsort.dashboard.web.guard.taps import tap_time

__all__ = ["Access", "csrf_token", "is_loopback", "tap_time"]
