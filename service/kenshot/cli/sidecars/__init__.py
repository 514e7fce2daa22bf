"""Labels as tags in XMP sidecars. A photo program must show all that it did before, and those."""
