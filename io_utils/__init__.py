"""Files in and out: the only package that opens one."""
