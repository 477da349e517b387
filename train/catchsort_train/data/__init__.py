"""Labelled photos and rows, made ready for a recipe and divided by animal."""
