"""Rebuilds the network that outlines animals and parts those that touch: `make parting-model`."""
