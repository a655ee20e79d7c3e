# shellcheck shell=sh
# Sourced with $root set to the project's folder. Sets up the reference environments under
# THAW_TEST_CACHE, unless THAW_REFERENCE_PYTHON, THAW_TF1_PYTHON and THAW_TF2_PYTHON name ready
# interpreters.

: "${root:?}"
: "${THAW:=$root/build/thaw}"
: "${THAW_TEST_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/thaw-tests}"

# Each of these packages would otherwise report its use to its maker.
export HF_HUB_DISABLE_TELEMETRY=1 NNCF_CI=1 OPENVINO_TELEMETRY_OPTOUT=1 ORT_DISABLE_TELEMETRY=1

# install_from_conda WHAT FOLDER PACKAGES WHAT_TO_SET_INSTEAD
install_from_conda() {
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install $1, and is not on PATH." >&2
        echo "Install it, or set $4." >&2
        exit 1
    fi
    echo "Installing $1 into $2" >&2
    rm -rf "$2"
    # shellcheck disable=SC2086 # One word for each package.
    micromamba create --quiet --yes --prefix "$2" --override-channels --channel conda-forge $3 >&2
}

# An environment keeps the list it was made from, written last: a changed list or an interrupted
# installation makes it again.
if [ -z "${THAW_TF1_PYTHON:-}" ]; then
    folder=$THAW_TEST_CACHE/environments/tf1
    conda_packages="python=3.7 tensorflow=1.14 numpy<1.20 protobuf<3.21 pip"
    bert_package="bert-tensorflow==1.0.1"
    if [ "$(cat "$folder/made-from" 2>/dev/null)" != "$conda_packages $bert_package" ]; then
        install_from_conda "TensorFlow 1.14" "$folder" "$conda_packages" \
            "THAW_TF1_PYTHON to a Python that has TensorFlow 1.14 and bert-tensorflow"
        "$folder/bin/python" -m pip install --quiet "$bert_package" >&2
        echo "$conda_packages $bert_package" >"$folder/made-from"
    fi
    THAW_TF1_PYTHON=$folder/bin/python
fi

if [ -z "${THAW_REFERENCE_PYTHON:-}" ]; then
    folder=$THAW_TEST_CACHE/environments/reference
    if ! cmp -s "$root/tests/real/requirements.txt" "$folder/made-from"; then
        echo "Installing PyTorch, transformers and the peers into $folder (several GB)" >&2
        python3 -m venv --clear "$folder"
        "$folder/bin/python" -m pip install --quiet -r "$root/tests/real/requirements.txt" >&2
        cp "$root/tests/real/requirements.txt" "$folder/made-from"
    fi
    THAW_REFERENCE_PYTHON=$folder/bin/python
fi

# Called only by those who need it, since it is large.
need_tf2() {
    if [ -z "${THAW_TF2_PYTHON:-}" ]; then
        folder=$THAW_TEST_CACHE/environments/tf2
        if ! cmp -s "$root/tests/real/requirements-tf2.txt" "$folder/made-from"; then
            echo "Installing TensorFlow 2.19 into $folder" >&2
            python3 -m venv --clear "$folder"
            "$folder/bin/python" -m pip install --quiet \
                -r "$root/tests/real/requirements-tf2.txt" >&2
            cp "$root/tests/real/requirements-tf2.txt" "$folder/made-from"
        fi
        THAW_TF2_PYTHON=$folder/bin/python
    fi
    # With oneDNN, TensorFlow 2.19 gives wrong answers on some BERT graphs.
    export THAW_TF2_PYTHON TF_ENABLE_ONEDNN_OPTS=0
}

need_jdk8() {
    if [ -z "${THAW_JDK8:-}" ]; then
        THAW_JDK8=$THAW_TEST_CACHE/environments/jdk8
        if [ "$(cat "$THAW_JDK8/made-from" 2>/dev/null)" != openjdk=8 ]; then
            install_from_conda "Java 8" "$THAW_JDK8" openjdk=8 "THAW_JDK8 to the folder of a JDK 8"
            echo openjdk=8 >"$THAW_JDK8/made-from"
        fi
    fi
    export THAW_JDK8
}

PYTHONPATH=$root/tests/real
export THAW THAW_TEST_CACHE THAW_TF1_PYTHON THAW_REFERENCE_PYTHON PYTHONPATH
