"""Follows things from one look to the next, and measures the belt's travel."""
