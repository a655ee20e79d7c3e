"""Checks that includes point only down the stack of layers, and clients use only public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "src"
PUBLIC_ONLY = ("include", "cli", "server", "bindings", "examples")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def read_layers() -> list[str]:
    """The folders of src/ from the bottom up, as the build lists them."""
    listing = re.search(r"foreach\(layer ([^)]+)\)", (ROOT / "CMakeLists.txt").read_text("utf-8"))
    if not listing:
        sys.exit("CMakeLists.txt: no list of layers")
    return listing[1].split()


def included_layers(folder: Path) -> Iterator[tuple[str, str]]:
    """Each include below `folder` that leads into src/: where it stands, and the layer."""
    for path in sorted(folder.rglob("*")):
        if path.suffix not in (".c", ".h", ".inc"):
            continue
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            if not (include := INCLUDE.match(line)):
                continue
            candidates = ((start / include[1]).resolve() for start in (path.parent, SOURCES))
            header = next((candidate for candidate in candidates if candidate.is_file()), None)
            if header and header.is_relative_to(SOURCES):
                yield f"{path.relative_to(ROOT)}:{number}", header.relative_to(SOURCES).parts[0]


def find_faults() -> Iterator[str]:
    layers = read_layers()
    for folder in sorted(path for path in SOURCES.iterdir() if path.is_dir()):
        if folder.name not in layers:
            yield f"src/{folder.name}: not among the layers in CMakeLists.txt"
            continue
        allowed = layers[: layers.index(folder.name) + 1]
        for place, layer in included_layers(folder):
            if layer not in allowed:
                yield f"{place}: includes src/{layer}, which is above src/{folder.name}"
    for name in PUBLIC_ONLY:
        for place, layer in included_layers(ROOT / name):
            yield f"{place}: includes src/{layer}, but may use only <thaw/...>"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults()) or None)
