"""Trains the next model from the labelled photos, and compares it with the one in use."""
