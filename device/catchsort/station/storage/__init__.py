"""Events and photos on the station's disk."""
