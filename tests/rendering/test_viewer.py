"""Drives the page in headless Chromium, from disk. Skipped without Playwright, or without a Chromium on PATH."""

import base64
import shutil
import types

import cv2
import numpy as np
import pytest

from gntcn_jax import scene
from gntcn_jax.camera import Camera
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.rendering.overlay import write_overlay
from gntcn_jax.rendering.viewer import write_viewer
from tests import synthetic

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
def view(browser, tmp_path):
    """Opens the viewer of some poses. Afterwards, nothing but the test's own files may have been asked for."""
    page, errors, requests = browser.new_page(viewport={"width": 900, "height": 560}), [], set()
    page.on("console", lambda message: errors.append(message.text))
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
    assert min(areas(page)) > 50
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
    assert (canvas(page) == first).all()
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
    assert (tmp_path / "viewer.html").stat().st_size < 200 * 90_000  # bytes a row
    page.locator("#scrub").fill("17000")
    page.keyboard.press("Space")
    until(page, "drawMs.length > 40")
    assert np.median(page.evaluate("drawMs")) < 16
    assert int(page.input_value("#scrub")) > 17000
