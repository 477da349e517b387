"""Commands from the dashboard to stations."""
