"""What moves a gate or lights a lamp."""
