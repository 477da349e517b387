"""Notices when something is wrong, keeps it in view, and sends it to phones."""
