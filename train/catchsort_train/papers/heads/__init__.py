"""The classifiers that follow features, by the name that ends a recipe's."""
