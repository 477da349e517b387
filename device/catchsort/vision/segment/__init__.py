"""Tells animal from background, in frames and in photos."""
