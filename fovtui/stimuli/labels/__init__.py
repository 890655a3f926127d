"""The files of labelling tools, as sets of trials."""
