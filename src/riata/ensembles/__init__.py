"""Models made of other models, of any kind."""
