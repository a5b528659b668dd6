import json
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np
import pytest

from kandev.agents.local import convert
from kandev.agents.local.checkpoint import UnusableModel
from kandev.agents.local.files import find_gguf

pytestmark = pytest.mark.usefixtures("cache")


def find(path):
    statuses = []
    return find_gguf(str(path), statuses.append), statuses


def refusal(path):
    with pytest.raises(UnusableModel) as caught:
        find(path)
    return str(caught.value)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(("threshold", "kind", "error"), [(10**9, "Q8_0", 0.01), (1, "Q4_0", 0.13)])
def test_the_weights_survive_conversion(folder, weights, monkeypatch, threshold, kind, error):
    monkeypatch.setattr(convert, "FEWEST_WEIGHTS_FOR_4_BITS", threshold)
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(find(folder)[0]).tensors}
    up = tensors["blk.0.ffn_up.weight"]
    assert (len(tensors), up.tensor_type.name) == (len(weights), kind)
    assert tensors["token_embd.weight"].tensor_type.name == "Q8_0"
    original = weights["model.layers.0.mlp.up_proj.weight"]
    assert np.abs(gguf.dequantize(up.data, up.tensor_type) - original).max() < error


def test_conversion_reports_its_progress(folder):
    _, statuses = find(folder)
    fractions = [status.fraction for status in statuses]
    assert {status.state for status in statuses} == {"converting"}
    assert fractions == sorted(set(fractions))
    assert fractions[0] < fractions[-1] == 1


def test_of_several_callers_one_converts(folder):
    with ThreadPoolExecutor(3) as pool:
        paths, statuses = zip(*pool.map(find, [folder] * 3), strict=True)
    assert len(set(paths)) == 1
    assert sum(map(bool, statuses)) == 1


def test_a_changed_folder_is_converted_again(folder):
    old, _ = find(folder)
    edit(folder / "config.json", rope_theta=500)
    new, _ = find(folder)
    assert not old.exists()
    assert gguf.GGUFReader(new).get_field("llama.rope.freq_base").contents() == 500


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_an_editor_saves_them(folder, encoding):
    clean = find(folder)[0].read_bytes()
    config = folder / "config.json"
    config.write_text(config.read_text() + "\r\n", encoding=encoding)
    assert find(folder)[0].read_bytes() == clean


def test_a_ready_file_is_used_where_it_is(folder):
    for name in ("a-f16.gguf", "mmproj-q4_0.gguf", "a-q4_0-00001-of-00002.gguf", "b-Q4_K_M.GGUF"):
        (folder / name).write_bytes(b"GGUF")
    assert find(folder) == (folder / "b-Q4_K_M.GGUF", [])
    assert find(folder / "a-f16.gguf") == (folder / "a-f16.gguf", [])


@pytest.mark.parametrize(
    ("file", "changes", "words"),
    [
        ("config.json", {"model_type": "qwen2"}, "its architecture is qwen2"),
        ("config.json", {"rope_scaling": {"factor": 2}}, "uses rope_scaling"),
        ("config.json", {"rope_parameters": {"rope_type": "yarn"}}, "uses rope_scaling"),
        ("config.json", {"rope_parameters": 3}, "converting it failed"),
        ("config.json", {"hidden_size": "wide"}, "converting it failed"),
        ("config.json", {"hidden_size": -1}, "converting it failed"),
        ("tokenizer.json", {"pre_tokenizer": None}, "its tokenizer"),
        ("tokenizer_config.json", {"chat_template": None}, "no chat template"),
    ],
)
def test_what_cannot_be_converted_is_named(folder, file, changes, words):
    edit(folder / file, **changes)
    assert words in refusal(folder)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_missing_file_is_named(folder, file):
    (folder / file).unlink()
    assert file in refusal(folder)


@pytest.mark.parametrize("length", [0, 100, -100])
def test_cut_off_weights_leave_nothing_behind(folder, cache, length):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:length])
    assert f"the files in {folder} are whole" in refusal(folder)
    assert {path.name for path in cache.rglob("*") if path.is_file()} <= {"lock"}


def test_a_wrong_path_is_named_without_asking_the_hub(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert "no such file or folder" in refusal(folder / "absent")
    assert f"there is no file {folder / 'absent.gguf'}" in refusal("absent.gguf")
    assert "is no GGUF file" in refusal("model.safetensors")
