"""The values that travel between the parts, and the plumbing that all of them share."""
