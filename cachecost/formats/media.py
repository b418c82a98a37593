"""The part of a request's counts that is not text. It is rare, so it stands in tags, named as in OpenAI's reports."""

from cachecost.counts import MEDIA_TAGS
from cachecost.formats.source import Source
from cachecost.records import Request


def mark_media(
    request: Request, sent: int | None, read: int | None, output: int | None, image: int | None = None
) -> None:
    """The counts of audio, where `sent` includes `read`, and that of images in the reply."""
    if sent or read or output or image:
        counts = zip(MEDIA_TAGS, (max((sent or 0) - (read or 0), 0), read, output, image), strict=True)
        request.tags = (request.tags or {}) | {name: str(tokens) for name, tokens in counts if tokens}


def note_media(request: Request, source: Source) -> Request:
    if request.tags and not request.tags.keys().isdisjoint(MEDIA_TAGS):
        source.note("audio and images take rates of their own where `cachecost prices` shows any, else those of text.")
    return request
