import gzip
import struct

import numpy as np
import pytest
import support
from common import FIXTURES

import thaw

WHOLE = [b"a\0\0", b"", b"\0", b"\xff\0b"]


@pytest.fixture
def same():
    """A model that gives back its input."""
    return thaw.Sequential([thaw.layers.Rescaling(1.0)], input_shape=(None, None)).model()


BLOCK = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
LAYOUTS = {
    "strided": BLOCK[::2, 1:, ::-2],
    "fortran": np.asfortranarray(BLOCK),
    "big-endian": BLOCK.astype(">f4"),
    "big-endian integers, transposed": BLOCK.astype(">i2").T,
    "broadcast, so read-only": np.broadcast_to(BLOCK[0, 0], (2, 2, 5)),
    "unaligned": np.frombuffer(b"\0" + BLOCK.tobytes(), np.float32, offset=1).reshape(3, 4, 5),
    "half": BLOCK.astype(np.float16),
    "objects": BLOCK.astype(object),
    "lists": BLOCK.tolist(),
    "empty": BLOCK[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_goes_in(same, layout):
    [got] = same.run(LAYOUTS[layout]).values()
    np.testing.assert_array_equal(got, np.array(LAYOUTS[layout], np.float32))
    assert got.dtype == np.float32 and got.flags.writeable and got.flags.aligned


def test_predict_joins_its_batches(same):
    rows = np.arange(1800, dtype=np.float32).reshape(300, 2, 3)
    np.testing.assert_array_equal(same.predict(rows), rows)
    np.testing.assert_array_equal(same.predict(rows.tolist()), rows)


@pytest.mark.parametrize(
    "wrong", [BLOCK.astype(complex), BLOCK.astype("M8[s]"), [[[None]]], ["a", 1], [1, "a"]]
)
def test_other_kinds_of_element_are_refused(same, wrong):
    with pytest.raises(TypeError):
        same.run(wrong)


def test_a_wrong_name_or_value_is_named(tagger):
    with pytest.raises(thaw.Error, match="idz"):
        tagger.run({"idz": [[2]]})
    with pytest.raises(thaw.DataError, match="input_ids"):
        tagger.run(dict.fromkeys(tagger.inputs, [[0.5]]))
    with pytest.raises(ValueError, match="null"):
        tagger.run({"input_ids\0": [[2]]})
    with pytest.raises(thaw.ArgumentError, match="attention_mask"):
        tagger.run([[2]])


@pytest.mark.parametrize("holder", [list, lambda strings: np.array(strings, object)])
def test_byte_strings_stay_whole(holder):
    model = thaw.Model.load(FIXTURES / "saved/tables")
    name = "serving_default_words:0"
    assert model.run({name: holder(WHOLE)}, name)[name].tolist() == WHOLE
    with pytest.raises(ValueError, match="one length"):
        model.run({"words": [[b"a"], [b"b", b"c"]]})


def test_records_are_those_of_the_command(tmp_path):
    path = tmp_path / "rows.tfrecord.gz"
    with thaw.RecordWriter(path) as writer:
        writer.write({"ids": np.array([[1, -2], [3, 2**40]], ">i8").T, "x": 0.5, "s": "é\0"})
        with pytest.raises(TypeError):
            writer.write({"x": None})
        writer.write({"flag": True, "raw": WHOLE})
        assert not path.exists()
    assert struct.pack("<f", 0.5) in gzip.decompress(path.read_bytes())
    assert support.json_lines(support.thaw("records", "dump", path).stdout) == [
        {"ids": [1, 3, -2, 2**40], "s": ["é\0"], "x": [0.5]},
        {"flag": [1], "raw": ["a\0\0", "", "\0", {"b64": "/wBi"}]},
    ]
    first, second = thaw.RecordReader(path)
    assert (first["ids"].dtype, first["x"].dtype) == (np.int64, np.float32)
    assert first["ids"].tolist() == [1, 3, -2, 2**40] and second["raw"].tolist() == WHOLE


def test_an_unfinished_file_never_appears(tmp_path):
    with pytest.raises(KeyError), thaw.RecordWriter(tmp_path / "a") as writer:
        writer.write({"x": 1})
        raise KeyError
    thaw.RecordWriter(tmp_path / "b").write({"x": 1})
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_record_is_an_error(tmp_path):
    path = tmp_path / "a"
    with thaw.RecordWriter(path) as writer:
        writer.write({"x": b"payload"})
    path.write_bytes(path.read_bytes().replace(b"payload", b"paylaod"))
    with pytest.raises(thaw.DataError, match="checksum"):
        list(thaw.RecordReader(path))
