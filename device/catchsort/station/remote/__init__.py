"""The station's side of the dashboard's commands."""
