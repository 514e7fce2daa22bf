"""Set-to-set functions of prototypes: (..., labels, width) to the same shape."""
