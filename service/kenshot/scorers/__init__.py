"""From features to a label and a score."""
