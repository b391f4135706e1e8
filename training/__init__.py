"""Recipes that train the models in `models/`."""
