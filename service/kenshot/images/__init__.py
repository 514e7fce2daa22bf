"""From bytes to upright sRGB pixels, and from folders and zips to labelled pictures."""
