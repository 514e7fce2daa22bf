"""What a label may be."""

import unicodedata

from kenshot.errors import InvalidError

UNKNOWN = "unknown"
MAX_LENGTH = 200


def clean_label(text: str) -> str:
    """The form in which labels are stored and compared."""
    label = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(label) <= MAX_LENGTH:
        raise InvalidError(
            "invalid_label",
            f"A label has 1 to {MAX_LENGTH} characters, but {label[:40]!r} has {len(label)}.",
        )
    if any(unicodedata.category(character) == "Cs" for character in label):
        raise InvalidError("invalid_label", f"The label {label!r} is not valid Unicode.")
    return UNKNOWN if label.lower() == UNKNOWN else label
