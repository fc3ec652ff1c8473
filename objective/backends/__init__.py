"""The code that does the arithmetic: one protocol, for NumPy, the CPU's compiled kernels and the GPU's."""
