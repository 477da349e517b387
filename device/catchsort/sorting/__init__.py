"""Lane rules, the schedule of the gate, and its outputs."""
