"""What the whole scene tells: up and the floor."""
