"""Which requests the pages obey: from whom, from where and how late."""

from catchsort.dashboard.web.guard.access import Access, is_loopback
from catchsort.dashboard.web.guard.taps import tap_time

__all__ = ["Access", "is_loopback", "tap_time"]
