"""The one cross-validation loop, its curve and its rules."""
