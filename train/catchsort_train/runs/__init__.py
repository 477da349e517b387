"""One training run: fitting, scoring, and the folder that it leaves."""
