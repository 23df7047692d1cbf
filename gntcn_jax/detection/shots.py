"""All that is known of the shot that the detection is in, but for the pixels."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Self

from gntcn_jax.camera import Camera
from gntcn_jax.detection import background, crops, focal, key_frames, tracklets
from gntcn_jax.detection.detector import Sighting
from gntcn_jax.detection.frames import Frame, Person
from gntcn_jax.detection.rows import Numbering, Rows


@dataclasses.dataclass(eq=False)
class Shot:
    number: int
    background: background.Background
    numbering: Numbering
    followed: tracklets.Followed = dataclasses.field(default_factory=tracklets.Followed)
    schedule: key_frames.Schedule = dataclasses.field(default_factory=key_frames.Schedule)

    @classmethod
    def after(cls, before: "Shot | None", camera: Camera, size: tuple[int, int]) -> Self:
        number, used = (before.number + 1, before.numbering.used) if before else (0, 0)
        return cls(number, background.Background(camera, size), Numbering(used))

    def recording(self, frames: Sequence[Frame], rows: Rows) -> Callable[[], None]:
        """Settles who is in the next frames. The call returned follows the background, and adds the rows."""
        settled = [(frame.occupied(), self.numbering.next_frame(frame.people)) for frame in frames]

        def record() -> None:
            still = len(frames) > 1 and self.background.has_stayed(frames[-1].grey)
            for frame, (occupied, people) in zip(frames, settled, strict=True):
                turned = self.background.turned if still else self.background.rotation(frame.grey, occupied)
                rows.add(frame.seconds, self.number, turned, self.background.zoom, people)

        return record


CLASSES = (
    *(Shot, Numbering, key_frames.Schedule, key_frames.KeyFrame, Camera, background.Background, background.Anchor),
    *(tracklets.Followed, tracklets.Tracklet, Person, Sighting, crops.CroppedSighting, crops.Crop, crops.Silhouette),
    focal.Evidence,
)
"""What a `Shot` is made of."""
