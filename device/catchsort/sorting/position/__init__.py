"""How far the belt has run, and when a thing in view will be at the gate."""
