"""Guided search: the model perceives, and a fixed rule moves its eye."""
