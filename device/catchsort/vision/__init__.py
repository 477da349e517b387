"""From frames of a belt to one sighting per animal."""
