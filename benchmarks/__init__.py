"""Races against other libraries, the asv suite and the NumPy baselines."""
