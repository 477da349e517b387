"""Checks a station's set-up, and says how to fix what is wrong."""
