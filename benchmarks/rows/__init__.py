"""The rows of the comparison. Each function measures Catchsort and its peer, one straight after the other."""
