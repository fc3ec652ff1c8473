"""Turns kernels into shared libraries, in a process of its own. Only this folder imports Numba."""
