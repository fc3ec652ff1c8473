"""The GPU back end, on CuPy."""
