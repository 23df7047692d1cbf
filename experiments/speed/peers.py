"""What `experiments.benchmark` compares with. It runs in the peers' own environment, and imports nothing of ours.

    PEERS/bin/python experiments/speed/peers.py mediapipe VIDEO
    PEERS/bin/python experiments/speed/peers.py tcn | tcn_per_window | tcn_training

Each prints frames a second. For the TCNs that is the best of `REPEATS`, after one run to warm up.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

REPEATS = 3
TRACK_FRAMES = 3_000  # on much longer ones, allocating memory halves the speed of both sides
_WIDTH, _WINDOW, _JOINTS = 1024, 243, 17
_WINDOWS_PER_BATCH = 64


def fastest(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The seconds of the quickest call but the first."""
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def mediapipe(video: str) -> float:
    """MediaPipe Pose at complexity 1, once over the video, as a user would run it."""
    import cv2
    from mediapipe.python.solutions.pose import Pose

    start, capture = time.perf_counter(), cv2.VideoCapture(video)
    with Pose(model_complexity=1) as pose:
        while (image := capture.read()[1]) is not None:
            pose.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
    return capture.get(cv2.CAP_PROP_FRAME_COUNT) / (time.perf_counter() - start)


def _tcn(*, strided: bool) -> Any:
    """The shape of VideoPose3D (Pavllo et al. 2019). Strided, it reduces one window to one frame."""
    from torch import nn

    def layer(inputs: int, kernel: int, **spacing: Any) -> nn.Module:
        return nn.Sequential(
            nn.Conv1d(inputs, _WIDTH, kernel, bias=False, **spacing), nn.BatchNorm1d(_WIDTH), nn.ReLU()
        )

    class Block(nn.Module):
        def __init__(self, dilation: int) -> None:
            super().__init__()
            self.centres = slice(1, None, 3) if strided else slice(dilation, -dilation)
            spacing = {"stride": 3} if strided else {"dilation": dilation}
            self.layers = nn.Sequential(layer(_WIDTH, 3, **spacing), layer(_WIDTH, 1))

        def forward(self, values: Any) -> Any:
            return values[..., self.centres] + self.layers(values)

    first = layer(2 * _JOINTS, 3, stride=3 if strided else 1)
    return nn.Sequential(first, *map(Block, (3, 9, 27, 81)), nn.Conv1d(_WIDTH, 3 * _JOINTS, 1))


def tcn() -> float:
    """Dilated, over one track."""
    import torch

    model, track = _tcn(strided=False).eval(), torch.randn(1, 2 * _JOINTS, TRACK_FRAMES + _WINDOW - 1)
    with torch.inference_mode():
        return TRACK_FRAMES / fastest(lambda: model(track))


def tcn_per_window() -> float:
    import torch

    model, windows = _tcn(strided=True).eval(), torch.randn(_WINDOWS_PER_BATCH, 2 * _JOINTS, _WINDOW)
    with torch.inference_mode():
        return len(windows) / fastest(lambda: model(windows))


def tcn_training() -> float:
    """Adam steps, with one window per target."""
    import torch

    model, windows = _tcn(strided=True), torch.randn(_WINDOWS_PER_BATCH, 2 * _JOINTS, _WINDOW)
    optimizer = torch.optim.Adam(model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        model(windows).square().mean().backward()
        optimizer.step()

    return len(windows) / fastest(step)


if __name__ == "__main__":
    peers: tuple[Callable[..., float], ...] = (mediapipe, tcn, tcn_per_window, tcn_training)
    print({peer.__name__: peer for peer in peers}[sys.argv[1]](*sys.argv[2:]))
