"""What the figures were measured on."""

import json
import os
import subprocess
from functools import cache


@cache
def _facts() -> dict[str, str]:
    listing = subprocess.check_output(["lscpu", "--json"], env={**os.environ, "LC_ALL": "C"})
    return {fact["field"]: fact["data"] for fact in json.loads(listing)["lscpu"]}


def _has_any(*flags: str) -> bool:
    return not set(flags).isdisjoint(_facts()["Flags:"].split())


def processor() -> str:
    facts = _facts()
    family = f"family {facts['CPU family:']}, " if "CPU family:" in facts else ""
    return f"{facts['Model name:']} ({facts['Architecture:']}, {family}model {facts['Model:']})"


def has_avx2() -> bool:
    return _has_any("avx2")


def multiplies_bf16() -> bool:
    return _has_any("avx512_bf16", "amx_bf16", "bf16")


def int8_saturates() -> bool:
    """Without VNNI, x86 adds pairs of 8-bit products in 16 bits."""
    return has_avx2() and not _has_any("avx512_vnni", "avx_vnni")
