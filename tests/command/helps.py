"""What `thaw --help` says that the command has."""

import re
from functools import cache

from support import thaw


@cache
def commands():
    listing = thaw("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


@cache
def options_of(command):
    """The form of each option's value, such as `lower|keep`, or "" for a flag."""
    listing = thaw(command, "--help").stdout.split("\nOptions:\n")[1]
    return dict(re.findall(r"(?m)^  (?:-\w, )?(--\S+)(?: (\S+))?", listing))
