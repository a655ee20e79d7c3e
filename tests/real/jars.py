"""Builds the bindings' jars beside the command under test, each once in a run."""

import subprocess
from functools import cache
from pathlib import Path

from support import THAW, thaw

ROOT, BUILD = Path(__file__).resolve().parents[2], THAW.parent


def maven(module, *words):
    project = ["--file", ROOT / "bindings", "--projects", module, "--also-make"]
    subprocess.check_call(["mvn", "-B", "--quiet", *project, f"-Dthaw.build={BUILD}", *words])


@cache
def build_native_part():
    subprocess.check_call(["cmake", "-DTHAW_JAVA=ON", BUILD])
    subprocess.check_call(["cmake", "--build", BUILD, "--target", "thaw_java"])


@cache
def jar_of(module):
    build_native_part()
    maven(module, "package", "-Dmaven.test.skip", "-Dmaven.javadoc.skip")
    name = {"java": "thaw", "spark": "thaw-spark"}[module]
    return f"{BUILD}/bindings/{module}/target/{name}-{thaw('--version').stdout.split()[1]}.jar"
