"""Features for the photo recipes whose head is fitted apart."""
