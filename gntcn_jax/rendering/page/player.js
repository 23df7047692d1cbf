// The clock. A video that plays is the clock, so that the two cannot drift apart; without one, the page keeps time.

const video = element("video");
const player = { frame: 0, seconds: 0, playing: false, hasVideo: false, tickedAt: 0 };

function seek(frame) {
  player.frame = clamp(frame, 0, lastFrame);
  player.seconds = secondsAt(player.frame);
  // A little into the frame, since at its edge a browser may show either neighbour.
  if (player.hasVideo) video.currentTime = player.seconds + Math.min((endOf(player.frame) - player.seconds) / 2, 0.005);
}

function setPlaying(playing) {
  Object.assign(player, { playing, tickedAt: performance.now() });
  element("play").textContent = playing ? "Pause" : "Play";
  if (!playing) {
    video.pause();
    seek(player.frame);
  } else if (player.hasVideo) {
    video.play().catch(() => {}); // refused, or overtaken by a pause: advance() then keeps time itself
  }
}

function advance() {
  const [now, speed] = [performance.now(), Number(element("speed").value)];
  if (player.hasVideo && !video.paused) {
    if (video.playbackRate !== speed) video.playbackRate = speed;
    player.seconds = video.currentTime;
  } else {
    player.seconds = (player.seconds + (speed * (now - player.tickedAt)) / 1000) % endOf(lastFrame);
  }
  Object.assign(player, { frame: frameAt(player.seconds), tickedAt: now });
}

/** Shows the part of the overlay that holds the picture. If the file is gone, the page works without it. */
function loadVideo() {
  const [width, height] = result.pictureSize;
  video.addEventListener("loadedmetadata", async () => {
    // From a server without ranges a browser can only play, so the page takes the whole file.
    if (video.src.startsWith("http") && !(video.seekable.length && video.seekable.end(0) > 0)) {
      video.src = URL.createObjectURL(await (await fetch(video.src)).blob());
      return;
    }
    element("picture").hidden = false;
    element("picture").style.setProperty("--aspect", width / height);
    video.style.width = `${(100 * video.videoWidth) / width}%`;
    player.hasVideo = true;
    seek(player.frame);
    setPlaying(player.playing);
  });
  video.addEventListener("error", () => {
    element("picture").hidden = true;
    player.hasVideo = false;
  });
  Object.assign(video, { loop: true, src: result.video });
}
