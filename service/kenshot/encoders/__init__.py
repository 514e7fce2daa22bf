"""From pixels to features: the networks, their runtimes and the worker processes."""
