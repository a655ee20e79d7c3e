"""The Java binding, on Java 8 and on the newest JDK at hand, against TensorFlow."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from jars import build_native_part, jar_of, maven
from support import differences

HERE = Path(__file__).resolve().parent


def version(jdk):
    said = subprocess.check_output([jdk / "bin/javac", "-version"], stderr=subprocess.STDOUT)
    return int(re.search(rb"javac (?:1\.)?(\d+)", said)[1])


def find_newest_jdk():
    if named := os.environ.get("THAW_NEWEST_JDK"):
        return Path(named)
    compilers = [Path(shutil.which("javac")), *Path("/usr/lib/jvm").glob("*/bin/javac")]
    return max((javac.resolve().parent.parent for javac in compilers), key=version)


@pytest.fixture(scope="module")
def jdk8():
    jdk = Path(os.environ["THAW_JDK8"])
    assert version(jdk) == 8
    return jdk


@pytest.fixture(scope="module", params=["8", "newest"])
def jdk(request, jdk8):
    return jdk8 if request.param == "8" else find_newest_jdk()


@pytest.fixture(scope="module")
def class_path(tmp_path_factory, jdk8):
    jar, classes = jar_of("java"), tmp_path_factory.mktemp("classes")
    source = HERE / "java/RoundTrip.java"
    subprocess.check_call([jdk8 / "bin/javac", "-cp", jar, "-d", classes, source])
    return f"{jar}:{classes}"


def java(jdk, class_path, folder, step):
    """Returns the step's standard output, where -Xcheck:jni would warn too."""
    checks = ["-Xcheck:jni", "-Xrs"]  # The second, since a background job ignores SIGINT.
    command = [jdk / "bin/java", *checks, f"-Dstep={step}", "-cp", class_path, "RoundTrip"]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, jdk, class_path):
    """Holds Java's records, and all that TensorFlow then wrote."""
    folder = tmp_path_factory.mktemp("round-trip")
    assert java(jdk, class_path, folder, "write") == ""
    subprocess.check_call([os.environ["THAW_TF2_PYTHON"], HERE / "java_in_tf.py", folder])
    return folder


@pytest.fixture
def tensorflow(folder):
    return json.loads((folder / "tensorflow.json").read_text())


def test_java_suite(jdk):
    build_native_part()
    maven("java", "test", f"-Djvm={jdk}/bin/java")


def test_java_writes_records_that_keras_learns_from(tensorflow):
    assert tensorflow["notes"] == [f"😀\0{i}" for i in range(240)]
    assert tensorflow["accuracy"] > 0.9


@pytest.mark.parametrize("model", ["points.keras", "points"])
def test_java_predicts_tensorflows_numbers(jdk, class_path, folder, tensorflow, model):
    answers = json.loads(java(jdk, class_path, folder, f"predict {model}"))
    assert list(differences(answers, tensorflow["probabilities"], atol=1e-5)) == []


def test_java_goes_on_fitting_as_keras_does(jdk, class_path, folder, tensorflow):
    losses = json.loads(java(jdk, class_path, folder, "fit points.keras"))
    assert list(differences(losses, tensorflow["losses"], atol=1e-5)) == []


def test_java_passes_a_png_through_a_saved_model(jdk, class_path, folder):
    assert java(jdk, class_path, folder, "image") == ""
    png = (folder / "image.png").read_bytes()
    assert (folder / "same.png").read_bytes() == png
    assert (folder / "decoded.pixels").read_bytes() == (folder / "image.pixels").read_bytes()
    assert (folder / "again.png").read_bytes() == png
