"""Kenshot tags photos from a few examples."""
