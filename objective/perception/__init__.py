"""What the eye sees and what a file pays: the objective of `shrink`, and its kernels."""
