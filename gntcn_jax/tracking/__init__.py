"""From tracklets to identities."""
