"""The model file: its metadata, running it, and turning its outputs into verdicts."""

from pathlib import Path

DEMO_MODEL = Path(__file__).with_name("demo.onnx")
"""Knows drawn crayfish only. `make demo-model` rebuilds it."""
