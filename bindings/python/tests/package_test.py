"""The installed wheel."""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import support
from common import ROOT, TAGGER, passes

import thaw

PACKAGE = Path(thaw.__file__).parent


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_it_is_installed_and_has_the_headers_version():
    assert PACKAGE.is_relative_to(sys.prefix) and (PACKAGE / "py.typed").exists()
    assert f'THAW_VERSION "{thaw.__version__}"' in (ROOT / "include/thaw/common.h").read_text()
    assert metadata.version("libthaw") == thaw.__version__ in support.thaw("--version").stdout


def test_the_command_gives_its_own_status():
    support.thaw("predict", status=2)
    support.thaw("predict", "./absent", "text", status=1)


@pytest.mark.parametrize("file", ["thaw", "_native.abi3.so"])
def test_only_the_runtimes_come_from_the_system(file):
    places = dict(re.findall(r"(\S+) => (\S+)", output("ldd", PACKAGE / "_lib" / file)))
    outside = {name.split(".")[0] for name, at in places.items() if not at.startswith(str(PACKAGE))}
    assert outside <= {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s"}
    assert (PACKAGE / "_lib/licenses/thaw.txt").exists()


def test_the_tag_promises_no_older_glibc_than_is_needed():
    wheel = metadata.distribution("libthaw").read_text("WHEEL")
    [floor] = re.findall(r"Tag: cp310-abi3-manylinux_2_(\d+)_", wheel)
    files = [PACKAGE / "_lib/thaw", *PACKAGE.glob("_lib/*.so*")]
    needed = re.findall(r"GLIBC_2\.(\d+)", output("readelf", "--dyn-syms", "--wide", *files))
    assert max(map(int, needed)) <= int(floor)


def test_the_stub_lists_the_extensions_functions():
    declared = re.findall(r"^def (\w+)", (PACKAGE / "_lib/_native.pyi").read_text(), re.M)
    present = {name for name in dir(thaw._lib.native) if not name.startswith("__")}
    assert present == {*declared, "Handle", "version"}


@pytest.mark.parametrize("lost", ["_native.abi3.so", "libutf8proc*"])
def test_a_failed_load_names_the_platform_and_the_file(tmp_path, lost):
    shutil.copytree(PACKAGE, tmp_path / "thaw", ignore=shutil.ignore_patterns(lost))
    command = [sys.executable, "-c", "import thaw"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    message = done.stderr.splitlines()[-1]
    assert f"Linux {output('uname', '-m').strip()} with glibc" in message
    assert str(tmp_path / "thaw/_lib/_native.abi3.so") in message and lost.strip("*") in message


def test_the_examples_of_the_manual(tmp_path):
    """In order, with small models in the place of the hub's."""
    for name, fixture in {"bert.pb": "frozen/tagger.pb", "vocab.txt": "vocab.txt"}.items():
        shutil.copy(support.FIXTURES / fixture, tmp_path / name)
    shutil.copy(support.FIXTURES / "frozen/tagger.labels.txt", tmp_path / "labels.txt")
    shutil.copytree(support.FIXTURES / "checkpoints/single", tmp_path / "training")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    assert len(blocks) > 5
    source = re.sub(r"hf:[\w/-]+", str(TAGGER), "".join(blocks))
    quiet = "import os, warnings; os.chdir(sys.argv[1]); warnings.simplefilter('ignore')\n"
    assert "Entity(text=" in passes(quiet + source, tmp_path)
