#!/usr/bin/env python3
"""Print what the reference Whisper computes for a test recording: tests/audio/reference.json.

Needs `pip install torch transformers soundfile`. Run it from the project's root.
"""

import json

import soundfile
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

RECORDING = "tests/audio/command.ogg"
TEXT = " Switch on the reading lamp."
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def figures(size: str) -> dict[str, object]:
    """The five likeliest tokens, with their log-probabilities, after the prompt and after each token of the text."""
    processor = WhisperProcessor.from_pretrained(f"openai/whisper-{size}")
    model = WhisperForConditionalGeneration.from_pretrained(f"openai/whisper-{size}")
    features = processor(soundfile.read(RECORDING)[0], sampling_rate=16000, return_tensors="pt").input_features
    tokens = processor.tokenizer.encode(TEXT, add_special_tokens=False)
    prompt = processor.tokenizer.convert_tokens_to_ids(PROMPT)
    with torch.no_grad():
        logits = model(features, decoder_input_ids=torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 :]
    best = logits[:, : model.config.eos_token_id + 1].log_softmax(-1).topk(5)
    steps = [
        [[token, round(score, 3)] for token, score in zip(ids, scores, strict=True)]
        for ids, scores in zip(best.indices.tolist(), best.values.tolist(), strict=True)
    ]
    return {"size": size, "tokens": tokens, "end": model.config.eos_token_id, "steps": steps}


if __name__ == "__main__":
    print(json.dumps([figures("tiny"), figures("base")]))
