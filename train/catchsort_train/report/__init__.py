"""Self-contained pages and their JSON, for `audit`, `train` and `compare`."""
