"""Small video files for tests."""

from fractions import Fraction

import av
import cv2
import numpy as np

TICK = Fraction(1, 30_000)


def texture(size, seed=0):
    """An RGB picture with detail at every scale, like a photograph."""
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.normal(size=(size[1] // cell + 2, size[0] // cell + 2, 3)), size) for cell in (4, 12, 32)]
    return np.clip(128 + 35 * sum(layers), 0, 255).astype(np.uint8)


def write(path, images, *, fps=30, seconds=None, codec="libx264", pixels="yuv444p", prepare=None, options=None):
    """Encodes RGB `images`, without loss where the codec can. `prepare` may change the stream before that."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=fps, options={"qp": "0", "preset": "ultrafast"})
        (stream.height, stream.width), stream.pix_fmt = images[0].shape[:2], pixels
        if seconds is not None:
            stream.codec_context.time_base = TICK
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            if seconds is not None:
                frame.pts, frame.time_base = round(seconds[index] / TICK), TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
