"""Short NumPy versions of the kernels, written to be read. The tests use them as references."""
