"""The same call from C, Java and Python, each in a process of its own.

A caller is given MODEL THREADS ID... For each byte that it reads, it makes one call and prints the
seconds that this took, the seconds that thaw counted as computing, and the output's last number.
C keeps its inputs and reads the output in place; the bindings make their inputs anew each time.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
Command = list[str | Path]


def build(scratch: Path) -> dict[str, Command]:
    """Brings the bindings up to date in the command's build folder; gives each caller's command."""
    folder = Path(os.environ["THAW"]).parent

    def run(*command: str | Path) -> None:
        env = os.environ | {"THAW_BUILD": str(folder)}
        subprocess.run(command, env=env, stdout=sys.stderr, check=True)

    targets = ("overhead_bench", "thaw_java", "thaw_python", "thaw_cli")
    run("cmake", "-S", ROOT, "-B", folder, "-DTHAW_JAVA=ON", "-DTHAW_PYTHON=ON")
    run("cmake", "--build", folder, "--target", *targets)
    run(
        "mvn",
        "-B",
        "--quiet",
        "--file",
        ROOT / "bindings/java",
        f"-Dthaw.build={folder}",
        "compile",
    )
    run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", scratch, ROOT)
    return {
        "C": [folder / "overhead_bench"],
        "Java": ["java", "-cp", folder / "bindings/java/target/classes", HERE / "Call.java"],
        "Python": [
            "env",
            f"PYTHONPATH={scratch}",
            "OPENBLAS_NUM_THREADS=1",
            sys.executable,
            HERE / "call.py",
        ],
    }


@dataclass(frozen=True)
class Call:
    seconds: float
    outside_seconds: float  # The part not spent computing.
    last: np.float32


class Caller:
    def __init__(self, command: Command) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def close(self) -> None:
        self._process.communicate()

    def call(self) -> Call:
        assert self._process.stdout
        print(file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            sys.exit("A caller failed, as shown above.")
        seconds, computing, last = map(float, reply.split())
        return Call(seconds, seconds - computing, np.float32(last))
