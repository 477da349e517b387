"""The recipes of the published papers: other networks, autoencoders, texture, and tables of measurements."""
