"""Trains the class trigram language models; models/language.md describes them."""
