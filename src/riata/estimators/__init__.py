"""What users call: each checks its input, calls one solver and stores arrays."""
