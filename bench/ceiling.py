"""The rate of multiply-adds that never leave the registers, from bench/kernels."""

import json
import os
import subprocess
import sys
from pathlib import Path


def ceiling(threads: int, isa: str) -> dict[str, float]:
    """G operations a second for each precision, on the kernel set `isa`, or else on the best."""
    program = Path(os.environ["THAW"]).with_name("kernels_bench")
    if not program.exists():
        sys.exit(f"{program} is missing: run `cmake --build build --target kernels_bench`.")
    env = {**os.environ, "THAW_ISA": isa} if isa else None
    command = [str(program), "ceiling", "--threads", str(threads)]
    rates: dict[str, float] = json.loads(subprocess.check_output(command, env=env))
    used = str(rates.pop("set"))
    if isa and used != isa:
        sys.exit(f"{program} measured {used}, not {isa}.")
    return rates
