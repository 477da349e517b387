"""Animals and hands that are drawn, so that their truth is known."""
