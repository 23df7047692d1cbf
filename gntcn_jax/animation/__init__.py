"""From a motion to bones that turn: our rig, a human body, or the user's character."""
