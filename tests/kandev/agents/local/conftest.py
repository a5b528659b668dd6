"""A checkpoint of a few kilobytes with random weights, and a stand-in hub that offers it."""

import hashlib
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from gguf.vocab import bytes_to_unicode

WIDTH = 64
VOCABULARY = [*bytes_to_unicode().values(), "ab", "<|im_start|>", "<|im_end|>"]
CONFIG = {
    "model_type": "llama",
    "vocab_size": len(VOCABULARY),
    "max_position_embeddings": 4096,
    "num_hidden_layers": 1,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_attention_heads": 2,
    "rms_norm_eps": 1e-5,
    "bos_token_id": 257,
    "eos_token_id": 258,
}
TOKENIZER = {
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"vocab": {text: n for n, text in enumerate(VOCABULARY)}, "merges": [["a", "b"]]},
    "added_tokens": [{"id": n, "content": VOCABULARY[n], "special": True} for n in (257, 258)],
}
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}<|im_start|>"
SHAPES = {
    "embed_tokens": (len(VOCABULARY), WIDTH),
    "norm": (WIDTH,),
    **{f"layers.0.{part}_layernorm": (WIDTH,) for part in ("input", "post_attention")},
    **{f"layers.0.self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qkvo"},
    **{f"layers.0.mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")},
}


@pytest.fixture
def weights():
    random = np.random.default_rng(0)
    return {
        f"model.{name}.weight": random.uniform(-1, 1, shape).astype("<f4")
        for name, shape in SHAPES.items()
    }


@pytest.fixture
def folder(tmp_path, weights):
    header, data = {}, b""
    for name, tensor in weights.items():
        span = [len(data), len(data) + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": span}
        data += tensor.tobytes()
    index = json.dumps(header).encode()
    folder = tmp_path / "tiny"
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(index)) + index + data)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    return folder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Keeps what a test converts out of the user's cache, here and in children."""
    import huggingface_hub.constants  # noqa: F401  (it must learn the real cache's place first)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def home(tmp_path, settings):
    settings.KANDEV_HOME = tmp_path / "home"
    return settings.KANDEV_HOME


@pytest.fixture
def hub(folder, cache, monkeypatch):
    """The hub of this test's children. It offers `folder` under any name."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Hub)
    server.folder, server.status, server.downloads = folder, 200, []
    server.flowing = threading.Event()
    server.flowing.set()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(cache / "hf"))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.flowing.set()
    server.shutdown()
    server.server_close()


class _Hub(BaseHTTPRequestHandler):
    revision = "a" * 40

    def do_GET(self):
        hub, file = self.server, self.path.rpartition("/")[2]
        if "/resolve/" in self.path:
            body = (hub.folder / file).read_bytes()
        else:
            files = [{"rfilename": path.name} for path in hub.folder.iterdir()]
            body = json.dumps({"id": file, "sha": self.revision, "siblings": files}).encode()
        self.send_response(hub.status)
        if hub.status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.send_header("X-Repo-Commit", self.revision)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            hub.downloads.append(file)
            if file == "model.safetensors":
                hub.flowing.wait()
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
