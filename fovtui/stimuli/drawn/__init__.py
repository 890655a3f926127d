"""Scenes that fovtui draws."""
