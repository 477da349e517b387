"""Files and databases that outlive a power cut and an upgrade."""
