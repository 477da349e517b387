"""Counts each animal once at the centre line, and says when that cannot be done."""
