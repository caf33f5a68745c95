"""The error for a fitted attribute that no longer suits the rest of its model."""


def changed_error(name: str) -> ValueError:
    return ValueError(f"{name} has been changed since the fit, and no longer suits the model; fit it again")
