"""Hatchling's build hook: compiles thaw, and puts it in the wheel with the libraries it needs.

THAW_BUILD names a build folder to take the command and the extension from, without compiling.
CMAKE_ARGS holds more options for CMake.
"""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PRODUCTS = ("thaw", "bindings/python/_native.abi3.so")

# The N of the newest GLIBCXX_3.4.N that every system with glibc 2.M has, by M.
GLIBCXX_BY_GLIBC = {17: 19, 24: 22, 27: 24, 31: 28, 34: 29, 35: 30, 39: 33}


def run(*command: str | Path) -> None:
    if subprocess.run(command).returncode != 0:
        sys.exit(f"{Path(command[0]).name} failed, as shown above.")


def compile_thaw(root: Path) -> Path:
    build = root / "build-wheel"
    run(root / "tools/packages", "check", "build", "wheel")
    options = ["-DTHAW_TESTS=OFF", "-DTHAW_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    # Fresh, since the cache names the tools of an earlier build's temporary environment.
    (build / "CMakeCache.txt").unlink(missing_ok=True)
    run("cmake", "-S", root, "-B", build, *options, *shlex.split(os.environ.get("CMAKE_ARGS", "")))
    jobs = str(len(os.sched_getaffinity(0)))
    run("cmake", "--build", build, "--parallel", jobs, "--target", "thaw_cli", "thaw_python")
    return build


def platform_tag(listing: Path) -> str:
    """The oldest manylinux whose C and C++ runtimes have all that the bundled files ask for."""
    facts = dict(line.split("=", 1) for line in listing.read_text().splitlines())
    if not facts["glibc"]:
        return f"linux_{platform.machine()}"
    glibcxx = int((facts["glibcxx"] or "3.4").removeprefix("3.4").lstrip(".") or 0)
    enough = [glibc for glibc, newest in GLIBCXX_BY_GLIBC.items() if newest >= glibcxx]
    own = int(platform.libc_ver()[1].split(".")[1])
    floor = max(int(facts["glibc"].split(".")[1]), min([*enough, own]))
    return f"manylinux_2_{floor}_{platform.machine()}"


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("libthaw cannot be installed as editable: use `pip install .`")
        root, ready = Path(self.root), os.environ.get("THAW_BUILD")
        build = Path(ready) if ready else compile_thaw(root)
        self.scratch = tempfile.TemporaryDirectory()
        bundle = Path(self.scratch.name, "bundle")
        run(root / "tools/bundle", "-o", bundle, *(build / product for product in PRODUCTS))
        build_data["force_include"][str(bundle)] = "thaw/_lib"
        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{platform_tag(bundle / 'bundle.properties')}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
