"""Drives the page in headless Chromium, from disk. Skipped without Playwright, or without a Chromium on PATH."""

import base64
import functools
import http.server
import shutil
import threading
import types

import cv2
import numpy as np
import pytest

from gntcn_jax import scene
from gntcn_jax.animation import mannequin
from gntcn_jax.camera import Camera
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.rendering.overlay import write_overlay
from gntcn_jax.rendering.viewer import write_viewer
from tests import scenes, synthetic

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PAIR = scene.level(synthetic.poses(synthetic.walk(300, velocity=(0.2, 0)), synthetic.walk(90, start=(1, 6))))
TIME_DRAWS = """
const request = requestAnimationFrame;
window.drawMs = [];
window.requestAnimationFrame = (draw) => request(() => {
  const start = performance.now();
  draw();
  drawMs.push(performance.now() - start);
});
"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def view(browser, tmp_path, monkeypatch, request):
    """Opens the viewer of some poses. Afterwards, nothing but the test's own files may have been asked for."""
    page, errors, requests = browser.new_page(viewport={"width": 900, "height": 560}, has_touch=True), [], set()
    if not request.node.get_closest_marker("models"):
        monkeypatch.setattr(mannequin, "available", lambda _: None)
    page.on("console", lambda message: "GL Driver" in message.text or errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.add(request.url))
    page.add_init_script(TIME_DRAWS)

    def opened(poses, *, title="walk.mp4", video_name=None):
        write_viewer(poses, tmp_path / "viewer.html", title=title, video_name=video_name)
        page.goto((tmp_path / "viewer.html").as_uri())
        return page

    opened.errors, opened.requests = errors, requests
    yield opened
    page.close()
    assert errors == []
    assert requests <= {file.as_uri() for file in tmp_path.iterdir()}


def until(page, condition):
    for _ in range(600):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"never true: {condition}")


def canvas(page):
    """The RGB pixels of the 3D view, once pending changes are drawn."""
    script = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(scene.toDataURL()))))"
    png = base64.b64decode(page.evaluate(script).split(",")[1])
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)[..., ::-1].astype(int)


def areas(page):
    """How many pixels have each person's colour."""
    image = canvas(page)
    return [(np.abs(image - colour).max(-1) < 20).sum() for colour in track_colours(PAIR).values()]


def test_it_plays_scrubs_and_toggles(view):
    page = view(PAIR)
    assert min(areas(page)) > 15
    page.get_by_label("Person 1").uncheck()
    assert [area > 0 for area in areas(page)] == [True, False]
    page.keyboard.press("1")
    page.keyboard.press("0")
    assert [area > 0 for area in areas(page)] == [False, True]
    page.keyboard.press("0")

    page.locator("#scrub").fill("150")
    assert [area > 0 for area in areas(page)] == [True, False]  # the second person has left
    assert page.inner_text("#clock").startswith("0:05.00")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Shift+ArrowLeft")
    until(page, "scrub.value == 121")

    before = canvas(page)
    page.click("#play")
    until(page, "scrub.value > 130")
    page.keyboard.press("Space")
    paused = canvas(page)
    assert (paused != before).any()
    page.wait_for_timeout(200)
    assert (canvas(page) == paused).all()
    assert len(view.requests) == 1


def test_it_orbits_zooms_and_resets(view):
    page = view(PAIR)
    first, area = canvas(page), areas(page)[0]
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(400, 320)
    page.mouse.up()
    assert (canvas(page) != first).any()
    page.keyboard.press("r")
    assert np.abs(canvas(page) - first).mean() < 0.05
    page.mouse.wheel(0, 600)
    page.wait_for_timeout(200)
    assert areas(page)[0] < area


def test_inferred_joints_are_drawn_lighter(view):
    seen = areas(view(PAIR))
    inferred = areas(view(PAIR.replace(confidence=PAIR.confidence * PAIR.track_id[:, None])))
    assert inferred[0] < 0.7 * seen[0]
    assert inferred[1] == seen[1]


def test_the_video_keeps_in_step_and_names_stay_text(view, tmp_path):
    timestamps, size = 3 + np.array([0, 0.1, 0.2, 1, 1.1, 1.2, 9, 17]), (64, 128)
    poses = synthetic.poses(synthetic.walk(8), timestamps=timestamps, image_size=size, camera=Camera.from_fov(size))
    poses = scene.level(poses)
    video = types.SimpleNamespace(frames=lambda: ((0, np.full((128, 64, 3), 30 * i, np.uint8)) for i in range(8)))
    write_overlay(video, poses, tmp_path / "a #1 é%20?.mp4")
    title = "</script><img src=x onerror=alert(1)> $script & é.mp4"
    page = view(poses, title=title, video_name="a #1 é%20?.mp4")
    assert page.inner_text("h1") == page.title() == title
    if not page.evaluate("video.canPlayType('video/mp4; codecs=\"avc1.64001f\"')"):
        view.errors.clear()
        pytest.skip("this Chromium has no H.264")

    until(page, "!picture.hidden")
    for frame in (3, 2, 7, 0):
        page.locator("#scrub").fill(str(frame))
        until(page, "!video.seeking")
        canvas(page)
        picture = cv2.imdecode(np.frombuffer(page.locator("#picture").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
        assert np.median(picture) == pytest.approx(30 * frame, abs=14)
    page.keyboard.press("Space")
    until(page, "video.currentTime > 1.3 && scrub.value == 5")


def test_it_works_after_the_video_was_deleted(view):
    page = view(PAIR, video_name="gone.mp4")
    until(page, "video.error !== null")
    page.keyboard.press("Space")
    until(page, "scrub.value > 3")
    assert page.locator("#picture").is_hidden()
    assert all("ERR_FILE_NOT_FOUND" in error for error in view.errors)
    view.errors.clear()
    view.requests.clear()


def test_nobody_in_one_frame_says_so(view):
    page = view(scene.level(synthetic.poses(synthetic.walk(1)).take(np.arange(0))))
    for key in ("Space", "End", "ArrowRight", "c", "t"):
        page.keyboard.press(key)
    assert canvas(page).std() > 0
    assert page.get_by_text("Nobody was found.").is_visible()


def test_ten_minutes_of_five_people_draw_within_a_frame_of_the_screen(view, tmp_path):
    people = [synthetic.walk(18_000, start=(x, 8), velocity=(0, 0.005)) for x in range(-2, 3)]
    page = view(scene.level(synthetic.poses(*people)))
    assert (tmp_path / "viewer.html").stat().st_size < 10**6 + 250 * 90_000  # the page, and bytes a row
    page.locator("#scrub").fill("17000")
    page.keyboard.press("Space")
    until(page, "drawMs.length > 40")
    assert np.median(page.evaluate("drawMs")) < 16
    assert int(page.input_value("#scrub")) > 17000


def where(page, person):
    """The middle, on the canvas, of the pixels in a person's own colour."""
    image = canvas(page)
    return np.argwhere(np.abs(image - track_colours(PAIR)[person]).max(-1) < 20).mean(0)[::-1]


def corner(page):
    box = page.locator("#scene").bounding_box()
    return np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])


def test_a_click_selects_frames_and_follows_one_person_without_lag_and_a_pinch_keeps_following(view):
    page = view(PAIR)
    area, (origin, size) = areas(page)[0], corner(page)
    page.mouse.click(*origin + where(page, 0))
    assert areas(page)[0] > 1.3 * area and page.is_checked("#follow")
    page.locator("#scrub").fill("280")
    assert abs(where(page, 0)[0] - size[0] / 2) < 25

    touch, area = page.context.new_cdp_session(page), areas(page)[0]
    for kind, gap in (("touchStart", 30), ("touchMove", 34), ("touchMove", 38), ("touchEnd", 0)):
        fingers = [
            {"x": origin[0] + size[0] / 2 + side * gap, "y": origin[1] + size[1] / 2, "id": side + 1}
            for side in (-1, 1)
            if gap
        ]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert areas(page)[0] > area and page.is_checked("#follow")


def test_zooming_keeps_what_is_under_the_pointer(view):
    page = view(PAIR)
    before = where(page, 0)
    page.mouse.move(*corner(page)[0] + before)
    page.mouse.wheel(0, -800)
    page.wait_for_timeout(200)
    assert np.abs(where(page, 0) - before).max() < 20 < np.abs(before - corner(page)[1] / 2).max()


def test_an_angle_shows_as_a_number_and_its_curve_seeks(view):
    page = view(scenes.solved(scenes.squats(2)))
    page.locator("#scrub").fill("30")
    until(page, "degrees.value == 'Person 0: left 100°, right 100°'")
    page.select_option("#angle", "pelvis_list")
    until(page, "degrees.value == 'Person 0: 0°'")
    page.locator("#curve").click()
    until(page, "Math.abs(scrub.value - 60) <= 1")


def test_left_is_paler_than_right_and_planted_feet_are_ringed(view):
    standing = scenes.solved(scenes.stroll(2, at=(0, 4), heading_deg=0, pace=0))
    page = view(standing)
    page.keyboard.press("f")
    image = canvas(page)
    pale, deep = (
        np.argwhere(np.abs(image - colour).max(-1) < 12)[:, 1].mean() for colour in ((253, 218, 176), (160, 101, 29))
    )
    assert deep < pale  # someone who faces us has their left on our right
    rings = [
        (np.abs(each - (125, 255, 176)).max(-1) < 30).sum()
        for each in (image, canvas(view(standing.replace(contact=0 * standing.contact))))
    ]
    assert rings[0] > 40 and not rings[1]


def test_the_cameras_view_puts_people_where_the_picture_has_them(view):
    poses = scene.level(synthetic.poses(synthetic.walk(1, start=(-1.5, 5)), camera=Camera(1100, 1100, 500, 400)))
    page = view(poses)
    page.keyboard.press("v")
    image, size = canvas(page), corner(page)[1]
    x, y = (size / 2 + (poses.camera.project(poses.joints[0, 7]) - (640, 360)) * min(size / (1280, 720))).astype(int)
    np.testing.assert_allclose(image[y, x], track_colours(poses)[0], atol=20)


@pytest.mark.models
def test_bodies_cover_their_skeletons(view):
    page = view(scenes.solved(scenes.stroll(30)))
    if page.locator("#bodies").is_hidden():
        pytest.skip("this Chromium has no WebGL")
    page.locator("#scrub").fill("12")
    warm = []
    for _ in range(2):
        image = canvas(page)
        warm.append(image[..., 0] > image[..., 2] + 15)
        page.keyboard.press("b")
    assert warm[0].sum() > 1.5 * warm[1].sum() and warm[0][warm[1]].mean() > 0.85


@pytest.mark.parametrize("size", [(320, 568), (390, 720)])
def test_a_phone_fits_everything_and_steps_frames(view, size):
    page = view(scene.level(synthetic.poses(*[synthetic.walk(9)] * 12)))
    page.set_viewport_size({"width": size[0], "height": size[1]})
    for name in ("One frame forward", "One frame forward", "One frame back"):
        page.get_by_label(name).tap()
    until(page, "scrub.value == 1")
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    assert page.evaluate("people.scrollHeight == people.clientHeight")
    page.get_by_label("Show person 11").tap()
    assert not page.get_by_label("Show person 11").is_checked()


def test_a_held_slider_holds_playback_and_space_works_after_choosing_a_speed(view):
    page = view(PAIR)
    page.click("#speed")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    until(page, "speed.value == 0.5 && scrub.value > 3")
    page.hover("#scrub")
    page.mouse.down()
    canvas(page)
    held = int(page.input_value("#scrub"))
    page.wait_for_timeout(300)
    assert int(page.input_value("#scrub")) == held
    page.mouse.up()
    until(page, f"scrub.value > {held}")


def test_after_going_back_those_who_are_ticked_are_drawn(view):
    page = view(PAIR)
    page.get_by_label("Show person 1").uncheck()
    page.goto("about:blank")
    page.go_back()
    assert (areas(page)[1] > 0) == page.get_by_label("Show person 1").is_checked()


def test_the_video_seeks_from_a_server_without_ranges(view, tmp_path):
    poses = scene.level(synthetic.poses(synthetic.walk(60), image_size=(64, 48), camera=Camera.from_fov((64, 48))))
    video = types.SimpleNamespace(frames=lambda: ((0, np.zeros((48, 64, 3), np.uint8)) for _ in range(60)))
    write_overlay(video, poses, tmp_path / "overlay.mp4")
    page = view(poses, video_name="overlay.mp4")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto((origin := f"http://127.0.0.1:{server.server_port}/") + "viewer.html")
        until(page, "!picture.hidden")
        page.locator("#scrub").fill("45")
        until(page, "!video.seeking && video.currentTime > 1.49")
        server.shutdown()
    view.requests -= {url for url in view.requests if origin in url}


def test_frames_with_nobody_cost_nothing(view, tmp_path):
    late = synthetic.poses(synthetic.walk(2), timestamps=np.arange(200_000) / 30, frame=[199_000, 199_001])
    until(view(scene.level(late)), "clock.textContent.endsWith('frame 199000')")
    assert (tmp_path / "viewer.html").stat().st_size < 700_000
