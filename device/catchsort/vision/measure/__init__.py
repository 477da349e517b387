"""Length, width, area and weight from an outline."""
