"""Adds up the lines under src/ that the tests ran; `make coverage` prepares for it.

A line counts if gcc made code for it, and counts once however many objects hold it. Nothing that
was compiled is left out.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "src"
LEAST_PERCENT = 90

# For each file, whether each of its lines ran.
Coverage = dict[Path, dict[int, bool]]


def read_counts(build: Path) -> Coverage:
    """An object that never ran has notes and no counts, so the notes are what gcov is given."""
    coverage: Coverage = defaultdict(dict)
    for notes in build.rglob("*.gcno"):
        command = ["gcov", "--json-format", "--stdout", str(notes)]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            if path.is_relative_to(SOURCES) and path.exists():
                ran = coverage[path]
                for line in file["lines"]:
                    number = line["line_number"]
                    ran[number] = ran.get(number, False) or line["count"] > 0
    return coverage


def write_missed(coverage: Coverage, listing: Path) -> None:
    with listing.open("w", encoding="utf-8") as out:
        for path, ran in sorted(coverage.items()):
            text = path.read_text(encoding="utf-8").split("\n")
            for number in sorted(number for number in ran if not ran[number]):
                print(f"{path.relative_to(ROOT)}:{number}: {text[number - 1].strip()}", file=out)


def print_share(coverage: Coverage, folder: Path) -> float:
    files = [ran for path, ran in coverage.items() if path.is_relative_to(folder)]
    count, total = sum(sum(ran.values()) for ran in files), sum(len(ran) for ran in files)
    percent = 100 * count / max(total, 1)
    print(f"{folder.relative_to(ROOT)!s:14} {count:6} of {total:6} lines  {percent:5.1f}%")
    return percent


def main(build: Path) -> int:
    coverage = read_counts(build)
    listing = build / "missed.txt"
    write_missed(coverage, listing)
    uncounted = sorted(set(SOURCES.rglob("*.c")) - set(coverage))
    print("No code in this build:", *(path.relative_to(ROOT) for path in uncounted), sep="\n  ")
    print(f"The lines that did not run are in {listing}")
    for folder in sorted(path for path in SOURCES.iterdir() if path.is_dir()):
        print_share(coverage, folder)
    if print_share(coverage, SOURCES) < LEAST_PERCENT:
        print(f"That is less than {LEAST_PERCENT}%", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
