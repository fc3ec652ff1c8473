"""Compile the kernels that are stale: ``python objective/kernels/compiler [MODULE ...]``."""

import os
import platform
import sys
from pathlib import Path
from types import ModuleType

# A build has none of vividq's dependencies but NumPy, so the package's own __init__ must not run.
sys.modules["vividq"] = ModuleType("vividq")
sys.modules["vividq"].__path__ = [str(Path(__file__).parents[3])]

# Numba optimises once, for the commonest processors. Its output is then translated for each kind.
for name in [name for name in os.environ if name.startswith("NUMBA_")]:
    del os.environ[name]
X86 = platform.machine().lower() in ("x86_64", "amd64")
os.environ.update(NUMBA_CPU_NAME="x86-64-v3" if X86 else "generic", NUMBA_CPU_FEATURES="")

if __name__ == "__main__":  # Worker processes run the lines above, and not these.
    from vividq.objective.kernels.compiler.build import main

    main()
