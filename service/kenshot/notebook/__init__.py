"""Kenshot inside a program or a notebook, with no server."""
