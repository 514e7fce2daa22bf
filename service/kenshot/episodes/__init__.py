"""The use cases: tagging joined to a store."""
