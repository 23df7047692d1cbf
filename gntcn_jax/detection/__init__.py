"""From a video to 2D keypoints."""
