"""How good a point each search method finds, beside Optuna's TPE. Run `python -m benchmarks.search`."""
