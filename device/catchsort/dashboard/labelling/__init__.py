"""Labels that people give to photos, and the data set that they make."""
