"""Where episodes are kept: one protocol, on SQLite or Redis."""
