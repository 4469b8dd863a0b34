import hashlib
import json
import mmap
import tracemalloc

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import svmcore
from svmcore import artifact, tensorfile
from svmcore.errors import ArtifactError
from tests.harness import blobs

ARRAYS = {
    "odd": np.arange(3, dtype=np.int8),
    "strided": np.arange(24.0).reshape(4, 6).T,
    "empty": np.zeros((0, 5), np.float32),
    "flags": np.array([True, False]),
}


@pytest.fixture
def saved(tmp_path):
    fitted = svmcore.SVC().fit(*blobs())
    artifact.save(fitted, tmp_path / "model")
    return tmp_path / "model"


def resealed(content):
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


def test_the_safetensors_library_reads_what_we_write(tmp_path):
    tensorfile.write(tmp_path / "file", {"é": [1.5]}, ARRAYS)
    header, ours = tensorfile.read(tmp_path / "file")
    theirs = load_file(tmp_path / "file")
    assert header == {"é": [1.5]}
    assert list(ours) == list(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(ours[name], array, strict=True)
        np.testing.assert_array_equal(theirs[name], array, strict=True)


def test_arrays_are_aligned_read_only_views_of_the_mapped_file(tmp_path):
    tensorfile.write(tmp_path / "file", {}, ARRAYS)
    for array in tensorfile.read(tmp_path / "file")[1].values():
        assert isinstance(array.base.base.obj, mmap.mmap)
        assert not array.flags.writeable
        assert array.size == 0 or array.ctypes.data % 64 == 0


def test_a_loaded_model_keeps_no_copy_of_its_arrays(tmp_path, saved):
    artifact.load(saved)
    generator = np.random.default_rng(0)
    artifact.save(
        svmcore.SVC().fit(generator.normal(size=(1000, 500)), np.arange(1000) % 2), tmp_path / "big"
    )
    tracemalloc.start()
    model = artifact.load(tmp_path / "big")
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert model.n_inputs == 500
    assert kept < (tmp_path / "big").stat().st_size / 20


def test_saving_and_loading_change_no_answer(saved):
    X, y = blobs()
    model = artifact.load(saved)
    assert model.predict(X).tolist() == svmcore.SVC().fit(X, y).predict(X).tolist()
    np.testing.assert_array_equal(model.decision_function(X), svmcore.SVC().fit(X, y).decision_function(X))


def test_any_changed_byte_is_noticed(saved):
    content = saved.read_bytes()
    for position in range(0, len(content), 13):
        saved.write_bytes(content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :])
        with pytest.raises(ArtifactError, match=str(saved)):
            artifact.load(saved)


@pytest.mark.parametrize("length", [0, 7, 100, -1])
def test_a_file_cut_short_is_refused(saved, length):
    saved.write_bytes(saved.read_bytes()[:length])
    with pytest.raises(ArtifactError, match="cannot be loaded"):
        artifact.load(saved)


def test_a_newer_format_is_refused_by_its_version(saved):
    saved.write_bytes(resealed(saved.read_bytes().replace(b'"format_version":"1"', b'"format_version":"2"')))
    with pytest.raises(ArtifactError, match=r"format version 2.*upgrade"):
        artifact.load(saved)


def test_another_programs_safetensors_file_is_refused(tmp_path):
    save_file({"weights": np.ones(100)}, tmp_path / "file")
    with pytest.raises(ArtifactError, match="not a svmserve model"):
        artifact.load(tmp_path / "file")


@pytest.mark.parametrize(
    "change",
    [
        {"data_offsets": [0, 10**9]},
        {"data_offsets": [-64, 0]},
        {"data_offsets": [4, 68]},
        {"shape": [-1]},
        {"shape": [9]},
        {"dtype": "O"},
    ],
)
def test_an_array_that_does_not_fit_is_refused_despite_a_right_checksum(tmp_path, change):
    tensorfile.write(path := tmp_path / "file", {"room": " " * 100}, {"a": np.ones(8)})
    content = path.read_bytes()
    length = int.from_bytes(content[:8], "little")
    entries = json.loads(content[8 : 8 + length])
    entries["a"] |= change
    entries["__metadata__"]["model"] = "{}"
    path.write_bytes(
        resealed(content[:8] + json.dumps(entries).encode().ljust(length) + content[8 + length :])
    )
    with pytest.raises(ArtifactError, match="'a' does not fit"):
        tensorfile.read(path)


def test_a_failed_save_leaves_the_old_file(saved):
    content = saved.read_bytes()
    with pytest.raises(ArtifactError, match="callable"):
        artifact.save(svmcore.SVC(kernel=lambda a, b: a @ b.T).fit(*blobs()), saved)
    assert saved.read_bytes() == content
    assert list(saved.parent.iterdir()) == [saved]
