"""The picture and the clock as they were: slow motion, bars, fields, high dynamic range, apertures, open GOPs."""

import struct

import av
import cv2
import numpy as np
import pytest

from gntcn_jax.formats.video import open_video
from tests import clips
from tests.formats.test_video import PICTURE, assert_shows, counting, numbers, with_b_frames, with_exif_focal


def tagged(path, fps, **tags):
    options = {"movflags": "use_metadata_tags"}
    return clips.write(
        path, counting(12), fps=fps, prepare=lambda s: s.container.metadata.update(tags), options=options
    )


@pytest.mark.parametrize(("tag", "flag", "rate"), [("240.000000", None, 240), ("60", None, 30), ("240", 120, 120)])
def test_slow_motion(tmp_path, tag, flag, rate):
    path = tagged(tmp_path / "a.mp4", 30, **{"com.android.capture.fps": tag})
    np.testing.assert_allclose(open_video(path, fps=flag).timestamps(), np.arange(12) / rate)
    assert numbers(open_video(path, fps=flag, start=0.1, end=0.2)) == [3, 4, 5]  # on a player's clock


@pytest.mark.parametrize(("given", "steps"), [((1, 2, 29), (0, 1, 28)), ((0, 10, 20, 40), (0, 1, 2, 4))])
def test_images_are_timed_by_their_numbers(tmp_path, given, steps):
    for number in given:
        cv2.imwrite(str(tmp_path / f"cam2_{number}.png"), PICTURE)
    np.testing.assert_allclose(open_video(tmp_path, fps=10).timestamps(), np.divide(steps, 10))


def test_no_frame_of_an_open_gop_is_lost(tmp_path):
    def prepare(stream):
        stream.codec_context.options = {"x265-params": "keyint=10:min-keyint=10:open-gop=1:bframes=4:b-adapt=0"}

    path = clips.write(tmp_path / "a.mp4", counting(36), codec="libx265", pixels="yuv420p", prepare=prepare)
    assert [len(open_video(path, start=first / 30).timestamps()) for first in range(36)] == list(range(36, 0, -1))


def test_a_picture_that_is_patched_up_is_reported(tmp_path, caplog):
    pictures = [np.roll(clips.texture((320, 192)), 3 * t, 1) for t in range(8)]
    data = bytearray(clips.write(tmp_path / "a.mp4", pictures, pixels="yuv420p", prepare=with_b_frames).read_bytes())
    with av.open(str(tmp_path / "a.mp4")) as container:
        at = next(packet.pos + packet.size // 2 for packet in container.demux())
    data[at : at + 300] = b"\0\0\3" * 100
    (tmp_path / "a.mp4").write_bytes(data)
    assert len(open_video(tmp_path / "a.mp4").timestamps()) == 8
    assert "damaged" in caplog.text


@pytest.mark.parametrize(("pad", "picture"), [((0, 40), (40, 0, 104, 48)), ((12, 0), (0, 12, 64, 60))])
def test_black_bars_are_found_also_after_a_fade_from_black(tmp_path, pad, picture):
    image = np.pad(PICTURE, [(pad[0],) * 2, (pad[1],) * 2, (0, 0)])
    assert open_video(clips.write(tmp_path / "a.mp4", [0 * image, *[image] * 9])).picture == picture


def test_the_dark_around_a_stage_is_no_bar(tmp_path):
    spot = cv2.circle(np.zeros((96, 160, 3), np.uint8), (80, 48), 40, (200, 200, 200), -1)
    assert open_video(clips.write(tmp_path / "a.mp4", [spot] * 3)).picture is None


def test_two_fields_become_one_picture(tmp_path):
    def box(left):
        return cv2.rectangle(np.full((48, 160, 3), 40, np.uint8), (left, 0), (left + 9, 48), (220, 220, 220), -1)

    def prepare(stream):
        stream.codec_context.options = {"flags": "+ildct+ilme", "crf": "3"}

    woven = [np.where(np.arange(48)[:, None, None] % 2, box(24 * t), box(24 * t + 12)) for t in range(6)]
    frames = list(open_video(clips.write(tmp_path / "a.mp4", woven, pixels="yuv420p", prepare=prepare)).frames())
    assert [seconds for seconds, _ in frames] == pytest.approx(np.arange(6) / 30)
    for t, (_, image) in enumerate(frames):
        assert np.abs(image.astype(int) - box(24 * t)).mean() < 4  # woven, it is 11


@pytest.mark.skipif(av.library_versions["libswscale"] < (9,), reason="needs FFmpeg 8")
def test_a_high_dynamic_range_is_tone_mapped(tmp_path):
    def prepare(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 16, 9

    ramp = np.array([0, 76, 148], np.uint8).repeat(16)[:, None, None] * np.ones((48, 64, 3), np.uint8)
    _, image = next(open_video(clips.write(tmp_path / "a.mp4", [ramp], pixels="yuv420p10le", prepare=prepare)).frames())
    black, dim, white = image[8::16, 32].mean(-1)  # 148 is PQ's code for the white of paper
    assert black < 10 < dim < 100 and white > 165


def test_ycgco(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, {"qp": "0"}, width=64, height=48, pix_fmt="yuv444p")
        stream.codec_context.colorspace = 8
        planes = np.full((3, 48, 64), 128, np.uint8)
        planes[1] += 50  # Cg
        frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
        frame.colorspace = 8
        container.mux([*stream.encode(frame), *stream.encode()])
    red, green, blue = next(open_video(tmp_path / "a.mp4").frames())[1][9, 9].tolist()
    assert green - 100 > red == pytest.approx(blue, abs=3)


def atom(kind, *contents):
    return struct.pack(">I4s", 8 + sum(map(len, contents)), kind) + b"".join(contents)


def add_atom(path, new, *route):
    """At the end of the last atom of `route`. The index follows the pictures, so they stay where they are."""
    data, at = bytearray(path.read_bytes()), path.read_bytes().rindex(b"moov") - 4
    for kind in route:
        at = data.index(kind, at) - 4
        (size,) = struct.unpack_from(">I", data, at)
        struct.pack_into(">I", data, at, size + len(new))
    path.write_bytes(data[: at + size] + new + data[at + size :])
    return path


def test_the_clean_aperture_is_applied(tmp_path):
    clap = atom(b"clap", struct.pack(">8i", 40, 1, 60, 2, -4, 1, 2, 1))
    route = b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"
    assert_shows(open_video(add_atom(clips.write(tmp_path / "a.mov", [PICTURE]), clap, *route)), PICTURE[11:41, 8:48])


@pytest.mark.parametrize(("kind", "value"), [(1, b"26.00mm"), (21, b"\0\x1a")])
def test_apples_focal_length_on_the_track(tmp_path, kind, value):
    names = b"com.apple.quicktime.camera.lens_model", b"com.apple.quicktime.camera.focal_length.35mm_equivalent"
    keys = atom(b"keys", struct.pack(">II", 0, 2), *(atom(b"mdta", name) for name in names))
    values = atom(b"ilst", atom(struct.pack(">I", 2), atom(b"data", struct.pack(">II", kind, 0), value)))
    path = add_atom(
        clips.write(tmp_path / "a.mov", [clips.texture((72, 48))]), atom(b"meta", keys, values), b"moov", b"trak"
    )
    assert open_video(path).camera.fx == pytest.approx(52)


def test_exif_text_that_is_no_utf_8_costs_nothing(tmp_path):
    jpeg = with_exif_focal(cv2.imencode(".jpg", clips.texture((72, 48)))[1].tobytes(), 26)
    copyright = b"II*\0\x08\0\0\0" + struct.pack("<H2HI4sI", 1, 0x8298, 2, 4, b"\xa9 J\0", 0)
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1\0\x22Exif\0\0" + copyright + jpeg[2:])
    assert open_video(tmp_path / "a.jpg").camera.fx == pytest.approx(52)
