"""Poses that the model labelled in unlabelled videos."""
