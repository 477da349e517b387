"""Rebuilds the network that tells hands from animals on a table: `make hands-model`."""
