import os
import struct
import wave
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from gntcn_jax.errors import InputError
from gntcn_jax.formats.video import open_video
from tests import clips

PICTURE = clips.texture((64, 48))


def counting(count):
    """Frames whose grey level tells their number."""
    return [np.full((48, 64, 3), 20 + 4 * index, np.uint8) for index in range(count)]


def numbers(video):
    return [round((image.mean() - 20) / 4) for _, image in video.frames()]


def assert_shows(video, expected, tolerance=2):
    _, image = next(video.frames())
    assert video.image_size == expected.shape[1::-1]
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    assert np.abs(image.astype(int) - expected).mean() < tolerance


def with_b_frames(stream):
    stream.codec_context.options = {"crf": "5", "g": "10", "bf": "2", "b_strategy": "0"}


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_display_matrix_is_applied(tmp_path, turns, mirrored):
    stored = np.rot90(PICTURE[:, ::-1] if mirrored else PICTURE, -turns)
    path = clips.write(tmp_path / "a.mp4", [stored], prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    assert_shows(open_video(path), PICTURE)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_orientation_is_applied(tmp_path, orientation, turns):
    jpeg = cv2.imencode(".jpg", np.rot90(PICTURE, turns)[..., ::-1])[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    (tmp_path / "a.JPG").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    assert_shows(open_video(tmp_path / "a.JPG"), PICTURE, tolerance=10)


@pytest.mark.parametrize("turns", [0, 1])
def test_pixels_are_made_square(tmp_path, turns):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90 * turns)

    path = clips.write(tmp_path / "a.mp4", [PICTURE], prepare=prepare)
    assert_shows(open_video(path), np.rot90(cv2.resize(PICTURE, (128, 48)), turns))


@pytest.mark.parametrize("pixels", ["yuv444p", "yuv444p10le", "gray", "gray10le", "yuv420p"])
def test_odd_sizes_and_pixel_formats(tmp_path, pixels):
    picture = PICTURE[:47, :63] if "444" in pixels else PICTURE[:47, :63, :1].repeat(3, -1)
    assert_shows(open_video(clips.write(tmp_path / "a.mkv", [picture], codec="ffv1", pixels=pixels)), picture)


def test_ntsc_rate(tmp_path):
    video = open_video(clips.write(tmp_path / "a.mp4", counting(40), fps=Fraction(30_000, 1001)))
    np.testing.assert_allclose(video.timestamps(), np.arange(40) * 1001 / 30_000, atol=1e-9)
    assert video.estimated_frames == 40


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_variable_rate_with_a_late_first_frame(tmp_path, suffix):
    seconds = np.array([0, 0.02, 0.1, 0.11, 0.6, 0.64, 0.7])
    video = open_video(clips.write(tmp_path / f"a.{suffix}", counting(7), seconds=seconds + 2))
    np.testing.assert_allclose(video.timestamps(), seconds, atol=1e-3)
    assert [time for time, _ in video.frames()] == video.timestamps().tolist()


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "flv", "h264"])
def test_reordered_frames_and_part_of_a_clip(tmp_path, suffix, caplog):
    path = clips.write(tmp_path / f"a.{suffix}", counting(50), fps=25, prepare=with_b_frames)
    np.testing.assert_allclose(open_video(path).timestamps(), np.arange(50) / 25, atol=1e-6)
    for first, last in ((1, 5), (19, 31), (20, 50)):
        part = open_video(path, start=first / 25, end=last / 25)
        assert numbers(part) == list(range(first, last))
        np.testing.assert_allclose(part.timestamps(), np.arange(first, last) / 25, atol=1e-6)
    assert not caplog.text


@pytest.mark.parametrize("stated", [3, 500])
def test_a_wrong_frame_count_changes_nothing(tmp_path, stated):
    data = bytearray(clips.write(tmp_path / "a.avi", counting(12)).read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, stated)
    struct.pack_into("<I", data, data.index(b"strh") + 40, stated)
    (tmp_path / "a.avi").write_bytes(data)
    assert numbers(open_video(tmp_path / "a.avi")) == list(range(12))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_file_cut_short_keeps_what_decodes_and_says_where(tmp_path, suffix, caplog):
    pictures = [clips.texture((64, 48), seed) for seed in range(40)]
    path = clips.write(tmp_path / f"a.{suffix}", pictures, fps=10, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = open_video(path)
    count = len(list(video.frames()))
    assert 17 <= count == len(video.timestamps()) <= 21
    (message,) = [each for each in caplog.messages if path.name in each]
    assert f"stop at {count / 10:.2f} s" in message


def test_two_recordings_spliced_together_go_on_in_time(tmp_path):
    parts = [clips.write(tmp_path / f"{i}.ts", counting(20)[10 * i : 10 * i + 10], fps=5) for i in range(2)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    np.testing.assert_allclose(open_video(tmp_path / "both.ts").timestamps(), np.arange(20) / 5, atol=1e-6)


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    for index, image in enumerate(counting(12)):
        (tmp_path / f"Frame {index + 1}.{'PNG' if index % 2 else 'png'}").write_bytes(cv2.imencode(".png", image)[1])
    for clutter in ("._Frame 1.png", "Thumbs.db", "notes.txt"):
        (tmp_path / clutter).write_text("no picture")
    video = open_video(tmp_path, fps=10)
    assert numbers(video) == list(range(12))
    np.testing.assert_allclose(video.timestamps(), np.arange(12) / 10)
    assert numbers(open_video(tmp_path, fps=10, start=0.3, end=0.6)) == [3, 4, 5]


@pytest.mark.parametrize(
    ("names", "cause"),
    [((), "no images"), (("a1.png", "b2.png"), "one numbered series"), (("1.png", "01.jpg"), "same number")],
)
def test_an_ambiguous_folder_is_refused(tmp_path, names, cause):
    for name in names:
        cv2.imwrite(str(tmp_path / name), PICTURE)
    with pytest.raises(InputError, match=cause):
        open_video(tmp_path, fps=10)


def test_images_of_different_sizes_are_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), PICTURE)
    cv2.imwrite(str(tmp_path / "2.png"), PICTURE[:40])
    with pytest.raises(InputError, match=r"2\.png: is 64x40"):
        open_video(tmp_path, fps=10)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif", ".webp"])
def test_one_still(tmp_path, suffix):
    path = tmp_path / f"100%d sure{suffix}"
    path.write_bytes(cv2.imencode(suffix, PICTURE[..., ::-1])[1])
    assert open_video(path).timestamps().tolist() == [0]
    assert_shows(open_video(path), PICTURE, tolerance=10)


@pytest.mark.parametrize("name", ["my clip é 動画.MP4", "concat:other.mp4", "-", "no suffix"])
def test_any_name_is_just_a_name(tmp_path, monkeypatch, name):
    clips.write(tmp_path / "other.mp4", counting(5))
    clips.write(tmp_path / "a.mp4", counting(1)).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert numbers(open_video(name)) == [0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", "Some words.\n" * 500),
        ("notes.mp4", "Some words.\n"),
        ("notes.jpg", "Some words.\n"),
        ("empty.mp4", ""),
        ("list.mp4", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_text_and_playlists_are_no_videos(tmp_path, name, content):
    clips.write(tmp_path / "other.ts", counting(5))
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        open_video(tmp_path / name)


def test_other_files_are_no_videos(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.arange(1000))
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with av.open(str(tmp_path / "a.wav")) as source, av.open(str(tmp_path / "sound.mov"), "w") as target:
        stream = target.add_stream("pcm_s16le", rate=8000)
        for frame in source.decode():
            target.mux(stream.encode(frame))
    causes = {"a.npz": "not a video", "a.wav": "not a video", "sound.mov": "no pictures", "absent.mp4": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            open_video(tmp_path / name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(InputError, match="pipe"):
        open_video(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": -1}, "at least 0"),
        ({"start": float("nan")}, "at least 0"),
        ({"start": 0.2, "end": 0.1}, "later than start"),
        ({"start": 60}, "no frame from 60 s"),
        ({"start": 1e300}, "no frame from"),
        ({"fps": 0}, "positive"),
        ({"fps": 0.2}, "from 0.25"),
        ({"fps": 1e300}, "to 100,000"),
    ],
)
def test_bad_options(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        open_video(clips.write(tmp_path / "a.mp4", counting(10)), **options)


def with_exif_focal(jpeg, millimetres):
    directory = struct.Struct("<H2HI2HI")  # of one entry
    tiff = (
        b"II*\0\x08\0\0\0"
        + directory.pack(1, 0x8769, 4, 1, 26, 0, 0)
        + directory.pack(1, 0xA405, 3, 1, millimetres, 0, 0)
    )
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff + jpeg[2:]


def test_the_focal_length_comes_from_exif_or_apples_tag(tmp_path):
    image = clips.texture((72, 48))
    for millimetres in (0, 26):
        (tmp_path / f"{millimetres}.jpg").write_bytes(
            with_exif_focal(cv2.imencode(".jpg", image)[1].tobytes(), millimetres)
        )
    tag = {"com.apple.quicktime.camera.focal_length.35mm_equivalent": "26"}
    options = {"movflags": "use_metadata_tags"}
    clips.write(
        tmp_path / "a.mov", [image], prepare=lambda stream: stream.container.metadata.update(tag), options=options
    )
    assert open_video(tmp_path / "0.jpg").camera is None
    for name in ("26.jpg", "a.mov"):
        camera = open_video(tmp_path / name).camera
        assert (camera.fx, camera.source) == (pytest.approx(52), "estimated")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.y4m", b"YUV4MPEG2 W15000 H15000 F25:1\nFRAME\n"), ("a.pgm", b"P5 15000 15000 255\n" + bytes(99))],
)
def test_a_huge_picture_is_refused_by_its_header(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="120 megapixels"):
        open_video(tmp_path / name)
