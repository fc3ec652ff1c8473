"""The inner loops: Python source that Numba compiles when the package is built. See docs/building.md."""
