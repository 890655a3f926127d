"""Prompted search, as in the paper: the model writes each directive."""
