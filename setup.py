"""The part of the build that setup.cfg cannot state: finding the packages, and compiling the kernels."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_py import build_py

BESIDE = ("heuristics", "io_utils", "objective")  # These folders are installed inside vividq.
KERNELS = Path("objective/kernels")


class BuildKernels(build_py):
    """Compile the kernels where their source is, and copy the libraries into a wheel."""

    def run(self) -> None:
        """Build. An editable install with no compiler at hand leaves each kernel until its first use."""
        super().run()
        if not self.editable_mode or find_spec("numba"):
            subprocess.run([sys.executable, "-P", KERNELS / "compiler"], check=True)
        if not self.editable_mode:
            target = Path(self.build_lib, "vividq", KERNELS, "compiled")
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(KERNELS / "compiled", target, ignore=shutil.ignore_patterns("lock", "tmp*"))


class Binary(Distribution):
    """A distribution whose wheel is for one platform."""

    def has_ext_modules(self) -> bool:
        """Tell that there is machine code."""
        return True


folders = {"vividq": "vividq", "vividq.samples": "data/samples"} | {f"vividq.{top}": top for top in BESIDE}
setup(
    package_dir=folders,
    packages=sorted(
        {*folders, *(f"{name}.{inner}" for name, path in folders.items() for inner in find_packages(path))}
    ),
    cmdclass={"build_py": BuildKernels},
    distclass=Binary,
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
