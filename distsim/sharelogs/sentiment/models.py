"""Score texts with a Hugging Face model. Its own code is never run, and its weights are never unpickled."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from distsim.errors import InputError
from distsim.sharelogs.sentiment.labels import label_polarities
from distsim.usercode.identity import Identity

if TYPE_CHECKING:
    import numpy as np

MULTILINGUAL = "clapAI/modernBERT-base-multilingual-sentiment"
_MOST_TOKENS = 512
_TOKENS_AT_ONCE = 2048
_MODEL_FILES = (".json", ".safetensors", ".txt", ".model", ".codes", ".md")


def folder_identity(name: str) -> Identity | None:
    """A model in a folder is known by its files. One on the hub is known only by its name."""
    if not (files := _files(name)):
        return None
    digest = xxhash.xxh3_128()
    for path in files:
        digest.update(path.name.encode())
        with path.open("rb") as file:
            while block := file.read(1 << 24):
                digest.update(block)
    return Identity(name, f"xxh3:{digest.hexdigest()}", None)


def has_only_safetensors(folder: Path) -> bool:
    """Even with use_safetensors, the library follows a configuration, an index or an adapter to a pickle."""
    named = [json.loads((folder / "config.json").read_bytes()).get("transformers_weights") or ".safetensors"]
    for index in folder.glob("*.safetensors.index.json"):
        named += json.loads(index.read_bytes())["weight_map"].values()
    is_whole = any(folder.glob("*.safetensors")) and not (folder / "adapter_config.json").exists()
    return is_whole and all(name.endswith(".safetensors") for name in named)


def open_model(name: str) -> "SentimentModel":
    """A process keeps the last model, for as long as its files stay the same."""
    name = MULTILINGUAL if name == "multilingual" else os.path.expanduser(name)  # noqa: PTH111 (keeps "./")
    return _open(name, tuple(path.stat().st_mtime_ns for path in _files(name)))


@lru_cache(1)
def _open(name: str, _: tuple[int, ...]) -> "SentimentModel":
    return SentimentModel(name)


def _files(name: str) -> list[Path]:
    folder = Path(name).expanduser()
    if name == "multilingual" or not os.path.isdir(folder):  # noqa: PTH112 (any name is safe to ask about)
        return []
    return sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file())


class SentimentModel:
    """Making one reads only the model's description. The weights come with the first text."""

    def __init__(self, name: str) -> None:
        if not (find_spec("transformers") and find_spec("torch")):
            raise InputError(
                f"--scorer {name} is a Hugging Face model, which needs transformers and torch. Install "
                "distsim with its models extra, as in pip install '.[models]', or use --scorer textblob."
            )
        from transformers import AutoConfig

        self.name = name
        with self._loading():
            self._config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            self.languages = self._stated_languages()
        labels = self._config.id2label
        self._polarities = label_polarities([str(labels[index]) for index in sorted(labels)], name)

    def check(self, language: str | None) -> None:
        if language and self.languages and language not in self.languages:
            raise InputError(
                f"{self.name} knows {', '.join(self.languages)}, and not {language!r}. Choose another "
                "--scorer, or correct --language."
            )

    def score(self, texts: list[str]) -> "np.ndarray":
        """Each text's expected polarity over the classes."""
        import torch

        tokenizer, network = self._parts
        positions = getattr(self._config, "max_position_embeddings", None) or _MOST_TOKENS
        most = min(_MOST_TOKENS, tokenizer.model_max_length, positions - 2)  # RoBERTa reserves two
        encoded = tokenizer(texts, truncation=True, max_length=most)
        lengths = [len(tokens) for tokens in encoded["input_ids"]]
        scores = torch.empty(len(texts), dtype=torch.float64)
        polarities = torch.tensor(self._polarities, dtype=torch.float64)
        # Texts of one length need no padding, which would cost time and could reach their scores.
        for length, group in groupby(sorted(range(len(texts)), key=lengths.__getitem__), lengths.__getitem__):
            for rows in torch.tensor(list(group)).split(max(1, _TOKENS_AT_ONCE // length)):
                batch = {
                    key: torch.tensor([values[row] for row in rows.tolist()], device=network.device)
                    for key, values in encoded.items()
                }
                with torch.inference_mode():
                    logits = network(**batch).logits
                scores[rows] = logits.cpu().double().softmax(-1) @ polarities
        return scores.clamp(-1, 1).numpy()

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        import torch
        from huggingface_hub import snapshot_download
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        with self._loading():
            # Given a name, the library would ask the hub to convert pickled weights.
            folder, wanted = self.name, [f"*{suffix}" for suffix in _MODEL_FILES]
            if not _files(folder):
                folder = snapshot_download(self.name, allow_patterns=wanted, ignore_patterns="*/*")
            if not has_only_safetensors(Path(folder)):
                raise ValueError("its weights are not all in safetensors files of its own")
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            network, loaded = AutoModelForSequenceClassification.from_pretrained(
                folder, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
        # The library makes up both without an error, and the scores would be noise.
        has_vocabulary = len(tokenizer) > len(tokenizer.all_special_tokens)
        if loaded["missing_keys"] or not has_vocabulary:
            lacking = f"weights for {min(loaded['missing_keys'])}" if has_vocabulary else "tokenizer's files"
            raise InputError(f"{self.name} lacks the {lacking}. Choose a whole, trained sentiment model.")
        return tokenizer, network.float().to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def _stated_languages(self) -> list[str]:
        """From the model's card. Empty if it has none, or says only that it knows many."""
        from huggingface_hub import hf_hub_download, metadata_load
        from huggingface_hub.errors import EntryNotFoundError

        card = Path(self.name, "README.md")
        if not _files(self.name):
            with suppress(EntryNotFoundError):
                card = Path(hf_hub_download(self.name, card.name))
        stated = ((metadata_load(card) if card.is_file() else None) or {}).get("language", [])
        listed = stated if isinstance(stated, list) else [stated]
        codes = {"no" if code is False else str(code).lower().split("-")[0] for code in listed}  # YAML's no
        return sorted(codes - {"multilingual", "mul", "none"})

    @contextmanager
    def _loading(self) -> Iterator[None]:
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            yield
        except Exception as error:  # the libraries raise a dozen kinds
            cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
            raise InputError(
                f"The model {self.name} could not be loaded ({cause}). --scorer takes textblob, "
                "multilingual, or the name or folder of a text classifier that has safetensors weights and "
                "needs no code of its own. A name needs a connection the first time."
            ) from error
