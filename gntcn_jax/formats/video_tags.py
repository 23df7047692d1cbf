"""What a camera wrote into a file and FFmpeg does not hand on: the lens, the clean aperture, the rate of capture."""

import contextlib
import dataclasses
import mmap
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

_APPLE_FOCAL = "com.apple.quicktime.camera.focal_length.35mm_equivalent"
_ANDROID_RATE = "com.android.capture.fps"
_EXIF_FOCAL = re.compile(rb"\x05\xa4\x03\0\x01\0\0\0(?P<little>..)|\xa4\x05\0\x03\0\0\0\x01(?P<big>..)", re.DOTALL)
"""The directory entry FocalLengthIn35mmFilm, which is one short, in either byte order."""
_FOCAL_RANGE_MM = (10, 2000)  # cameras write 0 for unknown
_SAMPLE_LIST_HEAD, _VIDEO_SAMPLE_HEAD, _KEY_LIST_HEAD, _DATA_HEAD = 8, 78, 8, 8
"""The bytes that come before the contents of these QuickTime atoms."""


@dataclasses.dataclass(frozen=True)
class Tags:
    focal_35mm: float | None = None
    capture_fps: float | None = None
    aperture: tuple[float, float, float, float] | None = None
    """The width and height in stored pixels of the part that is shown, and its offset from the middle."""


def of_image(path: Path) -> Tags:
    if not (entry := _EXIF_FOCAL.search(path.read_bytes())):
        return Tags()
    return Tags(_focal(int.from_bytes(entry["big"] or entry["little"][::-1])))


def of_video(path: Path, metadata: Mapping[str, str], track_id: int) -> Tags:
    """`metadata` is FFmpeg's, which lacks what MP4 and QuickTime keep with a track."""
    tags, aperture = {name.lower(): value for name, value in metadata.items()}, None
    with (
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        contextlib.suppress(struct.error, ZeroDivisionError),
    ):
        for track in _atoms(data, [range(len(data))], b"moov", b"trak"):
            if track_id in (_track_id(data, each.start) for each in _atoms(data, [track], b"tkhd")):
                tags |= _track_tags(data, track)
                aperture = next(_apertures(data, track), None)
    focal = next((value for name, value in tags.items() if name.startswith(_APPLE_FOCAL)), "")
    return Tags(_focal(_number(focal)), _number(tags.get(_ANDROID_RATE, "")), aperture)


def _number(text: str) -> float | None:
    """Also from "26.00mm"."""
    return float(digits[0]) if (digits := re.match(r"[0-9]+(\.[0-9]+)?", text.strip())) else None


def _focal(millimetres: float | None) -> float | None:
    return millimetres if millimetres and _FOCAL_RANGE_MM[0] <= millimetres <= _FOCAL_RANGE_MM[1] else None


def _children(data: mmap.mmap, span: range) -> Iterator[tuple[bytes, range]]:
    """The type and the contents of each atom in a span of the file."""
    while len(span) >= 8:
        (size, kind), head = struct.unpack_from(">I4s", data, span.start), 8
        if size == 1:
            (size,), head = struct.unpack_from(">Q", data, span.start + head), 16
        if size < head:
            return
        yield kind, span[head:size]
        span = span[size:]


def _atoms(data: mmap.mmap, spans: list[range], *route: bytes) -> list[range]:
    for wanted in route:
        spans = [contents for span in spans for kind, contents in _children(data, span) if kind == wanted]
    return spans


def _track_id(data: mmap.mmap, start: int) -> int:
    version, short, long = struct.unpack_from(">B11xI4xI", data, start)
    return long if version else short


def _track_tags(data: mmap.mmap, track: range) -> Iterator[tuple[str, str]]:
    for meta in _atoms(data, [track], b"meta"):
        names = [name for keys in _atoms(data, [meta], b"keys") for _, name in _children(data, keys[_KEY_LIST_HEAD:])]
        for number, name in enumerate(names, 1):
            for value in _atoms(data, [meta], b"ilst", number.to_bytes(4), b"data"):
                raw = data[value.start + _DATA_HEAD : value.stop]
                is_text = data[value.start : value.start + 4] == (1).to_bytes(4)
                text = raw.decode(errors="replace") if is_text else str(int.from_bytes(raw[:8]))
                yield data[name.start : name.stop].decode(errors="replace"), text


def _apertures(data: mmap.mmap, track: range) -> Iterator[tuple[float, float, float, float]]:
    for samples in _atoms(data, [track], b"mdia", b"minf", b"stbl", b"stsd"):
        entries = [entry[_VIDEO_SAMPLE_HEAD:] for _, entry in _children(data, samples[_SAMPLE_LIST_HEAD:])]
        for clap in _atoms(data, entries, b"clap"):
            parts = struct.unpack_from(">8i", data, clap.start)
            width, height, right, down = (top / bottom for top, bottom in zip(parts[::2], parts[1::2], strict=True))
            yield width, height, right, down
