"""Motion-capture clips."""
