"""The station's side of the dashboard: commands, new models, resends and discovery."""
