"""Everything that a station or a dashboard runs. Never imports torch or scikit-learn."""
