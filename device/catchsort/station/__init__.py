"""The daemon: everything from a sighting onward."""
