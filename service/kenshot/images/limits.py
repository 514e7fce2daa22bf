"""What one picture may take, unless a setting says otherwise."""

MAX_PICTURE_BYTES = 128 << 20
MAX_PIXELS = 250_000_000
PICTURE_SECONDS = 60.0
