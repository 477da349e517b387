"""The model file: its metadata, running it, and turning its outputs into verdicts."""
