"""The overlay video and the viewer page."""
