"""The part of the build that setup.cfg cannot state: finding the packages, and compiling the kernels.

The variable ``VIVIDQ_PLATFORM`` names another of platforms.py's `PLATFORMS` to build a wheel for.
"""

import os
import platform
import runpy
import shutil
import subprocess
import sys
from configparser import ConfigParser
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_py import build_py

BESIDE = ("heuristics", "io_utils", "objective")  # These folders are installed inside vividq.
KERNELS = Path("objective/kernels")

platforms = runpy.run_path(str(KERNELS / "compiler/platforms.py"))
HOST = platforms["host"]()
TARGET = os.environ.get("VIVIDQ_PLATFORM", HOST)


class BuildKernels(build_py):
    """Compile the kernels where their source is, and copy the libraries into a wheel."""

    def run(self) -> None:
        """Build. An editable install with no compiler at hand leaves each kernel until its first use."""
        shutil.rmtree(self.build_lib, ignore_errors=True)  # It may hold files that the source has no longer.
        super().run()
        environment = os.environ | {"VIVIDQ_BOUNDS_CHECK": ""}
        if not self.editable_mode or find_spec("numba"):
            command = [sys.executable, "-P", KERNELS / "compiler", "--platform", TARGET]
            subprocess.run(command, env=environment, check=True)
        if not self.editable_mode:
            libraries = KERNELS / "compiled" / TARGET
            shutil.copytree(libraries, Path(self.build_lib, "vividq", libraries))


class Binary(Distribution):
    """A distribution whose wheel is for one platform."""

    def has_ext_modules(self) -> bool:
        """Tell that there is machine code."""
        return True


def obstacle() -> "str | None":
    """Say why this Python cannot build vividq, before pip tries to build Numba itself."""
    newest = 13 if HOST == "darwin-x86_64" else 14
    is_musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
    if not find_spec("numba") and (is_musl or sys.version_info[1] > newest):
        where = "without glibc" if is_musl else f"here on a Python after 3.{newest}"
        return f"Numba, which builds vividq, does not run {where}; see docs/building.md for wheels."
    return platforms["obstacle"]()


if reason := obstacle():
    sys.exit(reason)
config = ConfigParser()
config.read("setup.cfg", "utf-8")
folders = {"vividq": "vividq", "vividq.samples": "data/samples"} | {f"vividq.{top}": top for top in BESIDE}
setup(
    setup_requires=config["options.extras_require"]["kernels"].strip().splitlines(),
    package_dir=folders,
    packages=sorted(
        {*folders, *(f"{name}.{inner}" for name, path in folders.items() for inner in find_packages(path))}
    ),
    cmdclass={"build_py": BuildKernels},
    distclass=Binary,
    options={"bdist_wheel": {"py_limited_api": "cp311", "plat_name": platforms["PLATFORMS"][TARGET].tag}},
)
