"""Finds copies, label conflicts and shortcuts in a data set."""
