"""A blueprint for each page or group of pages."""
