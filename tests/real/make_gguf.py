"""Download a small Llama-style model and write it as GGUF: `make_gguf.py MODEL OUTPUT`.

It runs in its own environment, with gguf, NumPy and huggingface_hub.
"""

import json
import os
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def tensors(path):
    """A safetensors file's bfloat16 tensors as float32, of which they are the upper half."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, layout in json.loads(data[8:start]).items():
        if name != "__metadata__":
            assert layout["dtype"] == "BF16"
            first, last = (start + offset for offset in layout["data_offsets"])
            bits = np.frombuffer(data[first:last], "<u2").astype("<u4") << 16
            yield name, bits.view("<f4").reshape(layout["shape"])


def interleaved(weights, heads):
    """Transformers rotates the halves of a head; llama.cpp rotates neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_architecture(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config, tokenizer, template):
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds[token in special] for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def add_weights(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    small = gguf.GGMLQuantizationType.Q8_0
    for name, weights in tensors(path):
        if (part := name.split(".")[-2]) in heads:
            weights = interleaved(weights, heads[part])
        name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, small), raw_dtype=small)


def main(model, output):
    def fetch(name):
        return Path(hf_hub_download(model, name))

    def document(name):
        return json.loads(fetch(name).read_bytes())

    config, template = document("config.json"), document("tokenizer_config.json")["chat_template"]
    writer = gguf.GGUFWriter(f"{output}.part", "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, config, document("tokenizer.json"), template)
    add_weights(writer, config, fetch("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    os.replace(f"{output}.part", output)


if __name__ == "__main__":
    main(*sys.argv[1:])
