"""What a photo itself holds, as a sidecar must repeat it.

Where there is a sidecar, digiKam and darktable look only there for tags, ratings and captions.
"""

import contextlib
import fnmatch

from kenshot.cli.sidecars.exiftool import Fields
from kenshot.cli.sidecars.packet import ALT, BAG, SEQ, TEXT, Packet

# Each property's form, and the older fields that stand in for it, in order.
_OLDER_FIELDS = {
    "acdsee:notes": (TEXT, "EXIF:UserComment"),  # For darktable.
    "dc:creator": (SEQ, "IPTC:By-line", "EXIF:Artist"),
    "dc:description": (ALT, "EXIF:ImageDescription", "IPTC:Caption-Abstract"),
    "dc:rights": (ALT, "IPTC:CopyrightNotice", "EXIF:Copyright"),
    "dc:subject": (BAG, "IPTC:Keywords", "EXIF:XPKeywords"),
    "dc:title": (ALT, "IPTC:ObjectName"),
    "exif:UserComment": (ALT, "EXIF:UserComment"),
    "Iptc4xmpCore:CountryCode": (TEXT, "IPTC:Country-PrimaryLocationCode"),
    "Iptc4xmpCore:Location": (TEXT, "IPTC:Sub-location"),
    "photoshop:AuthorsPosition": (TEXT, "IPTC:By-lineTitle"),
    "photoshop:CaptionWriter": (TEXT, "IPTC:Writer-Editor"),
    "photoshop:Category": (TEXT, "IPTC:Category"),
    "photoshop:City": (TEXT, "IPTC:City"),
    "photoshop:Country": (TEXT, "IPTC:Country-PrimaryLocationName"),
    "photoshop:Credit": (TEXT, "IPTC:Credit"),
    "photoshop:Headline": (TEXT, "IPTC:Headline"),
    "photoshop:Instructions": (TEXT, "IPTC:SpecialInstructions"),
    "photoshop:Source": (TEXT, "IPTC:Source"),
    "photoshop:State": (TEXT, "IPTC:Province-State"),
    "photoshop:SupplementalCategories": (BAG, "IPTC:SupplementalCategories"),
    "photoshop:TransmissionReference": (TEXT, "IPTC:OriginalTransmissionReference"),
    "photoshop:Urgency": (TEXT, "IPTC:Urgency"),
    "xmp:Rating": (TEXT, "EXIF:Rating"),
}
_DATES = "exif:DateTime*", "exif:GPSTimeStamp", "photoshop:DateCreated", "xmp:CreateDate"
# Within a photo, EXIF outranks these. In a sidecar they would win, though stale or without a zone.
_LEFT_TO_EXIF = {
    "EXIF:DateTimeOriginal": _DATES,
    "EXIF:GPSLatitude": ("exif:GPS*",),
    "EXIF:Orientation": ("tiff:Orientation",),
}
_LEFT_IN_THE_PHOTO = (
    # Its pixels have been through these edits, and would go through them again.
    *("crs:*", "darktable:*"),
    # These are its size, and further pictures within it.
    *("tiff:ImageWidth", "tiff:ImageLength", "xmp:Thumbnails", "GDepth:*", "GImage:*", "xmpNote:*"),
)

FIELDS = ["XMP", *_LEFT_TO_EXIF, *(x for _, *fields in _OLDER_FIELDS.values() for x in fields)]


def as_sidecar(fields: Fields) -> Packet:
    """From a photo's `FIELDS`."""
    left = [*_LEFT_IN_THE_PHOTO, *(x for key in fields for x in _LEFT_TO_EXIF.get(key, ()))]

    def is_wanted(name: str) -> bool:
        is_left = any(fnmatch.fnmatchcase(name, pattern) for pattern in left)
        return not is_left or name == "darktable:colorlabels"

    sidecar = Packet()
    for data in fields.get("XMP:XMP", []):
        with contextlib.suppress(ValueError):  # No program shows a damaged packet.
            sidecar.fill_from(Packet(data.rstrip(b"\0")), is_wanted)
    for name, (form, *older) in _OLDER_FIELDS.items():
        texts = next(filter(None, (_texts(fields, each) for each in older)), [])
        if texts and not sidecar.items(name):
            sidecar.set(name, form, texts)
    return sidecar


def _texts(fields: Fields, name: str) -> list[str]:
    """Cameras fill a field that has no text with spaces or zeros."""
    texts = [value.decode(errors="replace") for value in fields.get(name, [])]
    if name == "EXIF:XPKeywords":
        texts = ";".join(texts).split(";")
    return list(filter(None, (text.strip("\0 ") for text in texts)))
