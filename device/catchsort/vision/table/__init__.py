"""Counts the animals that a hand puts down on a table, or holds still over it."""
