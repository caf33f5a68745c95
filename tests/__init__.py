"""riata's tests. As a package, they cannot be shadowed by an installed one of the same name."""
