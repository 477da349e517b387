"""From a view of an animal to a model's input, alike in training and on a station."""
