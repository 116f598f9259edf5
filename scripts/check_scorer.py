"""`disorder --scorer` on a real Hugging Face model, against that library's own pipeline.

Needs the models extra, and downloads the model unless it is cached. It must know English.
Usage: python scripts/check_scorer.py [MODEL]
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
from transformers import pipeline

import distsim
from distsim.errors import InputError
from distsim.sharelogs.sentiment.labels import label_polarities
from distsim.sharelogs.sentiment.models import open_model

SMALL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ENGLISH = ["Excellent and wonderful report", "This is a horrible lie", "good", "awful", "so sad " * 2000]
THAI = "นี่เป็นเรื่องโกหกที่น่ารังเกียจ"


def polarities(texts: list[str], scorer: str | Path, **options) -> list[float | None]:
    stories = pl.DataFrame({"text": texts, "label": (["fake", "real"] * len(texts))[: len(texts)]})
    log = stories.with_row_index("news_id").with_columns(user_id=1, timestamp=pl.lit("2024-01-10"))
    result = distsim.disorder(log, every="1mo", min_users=1, min_stories=1, scorer=scorer, **options)
    return result.stories.sort("news_id")["polarity"].to_list()


def refuses(words: str, scorer: str | Path, **options) -> None:
    try:
        polarities(ENGLISH, scorer, **options)
    except InputError as error:
        assert words in str(error), error
        print(f"Refused: {error}")
    else:
        raise AssertionError(f"{scorer} was not refused for {words!r}")


def check_scores(name: str, classify) -> None:
    expected = []
    for text in ENGLISH:
        (classes,) = classify([text], top_k=None, truncation=True, max_length=510)
        values = label_polarities([one["label"] for one in classes], name)
        expected.append(np.dot(values, [one["score"] for one in classes]))
    *found, foreign = polarities([*ENGLISH, THAI], name)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert min(found[0], found[2]) > 0 > max(found[1], found[3])
    assert foreign is None or "th" in (open_model(name).languages or ["th"])
    alone = [open_model(name).score([text])[0] for text in ENGLISH]
    np.testing.assert_allclose(found, alone, atol=1e-5)
    print(f"Scores {np.round(found, 3)} match the pipeline's, and those of each text alone.")


def check_folders(name: str, classify, scratch: Path) -> None:
    folder, out = scratch / "model", scratch / "out"
    classify.model.save_pretrained(folder)
    refuses("tokenizer", folder)
    classify.tokenizer.save_pretrained(folder)
    np.testing.assert_allclose(polarities(ENGLISH, folder, out=out), polarities(ENGLISH, name), atol=1e-5)

    config = json.loads((folder / "config.json").read_text())

    def configure(**changes) -> None:
        (folder / "config.json").write_text(json.dumps(config | changes))

    configure(id2label={index: f"LABEL_{index}" for index in config["id2label"]})
    refuses("another job", folder, out=out)
    refuses("id2label", folder)
    (folder / "own.py").write_text("raise SystemExit('The model ran its own code.')")
    configure(model_type="own", auto_map={"AutoConfig": "own.Config"})
    refuses("no code of its own", folder)
    configure()
    classify.model.base_model.save_pretrained(folder)
    refuses("lacks the weights", folder)
    (folder / "model.safetensors").unlink()
    torch.save(classify.model.state_dict(), folder / "pytorch_model.bin")
    refuses("safetensors", folder)
    refuses("could not be loaded", scratch / "absent")


if __name__ == "__main__":
    model = sys.argv[1] if len(sys.argv) > 1 else SMALL
    reference = pipeline(
        "text-classification", open_model(model).name, dtype="float32", model_kwargs={"use_safetensors": True}
    )
    check_scores(model, reference)
    with TemporaryDirectory() as temporary:
        check_folders(model, reference, Path(temporary))
