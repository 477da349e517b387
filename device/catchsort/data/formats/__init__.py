"""The ways in which a data set gives its labels, a module for each."""
