"""How well a model does on labelled animals."""
