"""One module per command, named after it. Each imports only click at the top, so `--help` is quick."""
