"""Host commands. They import only click at the top, so `--help` works on a station too."""
