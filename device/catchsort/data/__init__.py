"""Reading what users bring: photos, data sets and tables."""
