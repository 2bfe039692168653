"""Serves a Hugging Face model over the System One API.

    python examples/systemone_server.py google/flan-t5-small
    pacbench record http://127.0.0.1:8787/v1/systemone --view routes -o runs/flan-t5-small

It takes a reranker (cross-encoder) or an encoder-decoder. For chat models, use a chat server.
"""

import argparse
from contextlib import suppress

import torch
import transformers

from pacbench.players.serving import serve_forever


class Reranker:
    """Scores how well each option's description fits the instructions."""

    def __init__(self, name: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(name).eval()

    def score(self, instructions: str, options: dict[str, str]) -> tuple[torch.Tensor, int]:
        pairs = self.tokenizer(
            [instructions] * len(options),
            list(options.values()),
            padding=True,
            truncation=True,
            return_tensors="pt",
        )
        return self.model(**pairs).logits[:, -1], int(pairs.attention_mask.sum())


class EncoderDecoder:
    """Scores how likely the model is to write each option's name."""

    def __init__(self, name: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()

    def score(self, instructions: str, options: dict[str, str]) -> tuple[torch.Tensor, int]:
        text = "\n".join([*options.values(), instructions, f"Options: {', '.join(options)}"])
        prompt = self.tokenizer(text, truncation=True, return_tensors="pt")
        encoded = self.model.get_encoder()(**prompt).last_hidden_state
        names = self.tokenizer(list(options), padding=True, return_tensors="pt")
        logits = self.model(
            encoder_outputs=(encoded.expand(len(options), -1, -1),), labels=names.input_ids
        ).logits
        per_token = logits.log_softmax(-1).gather(-1, names.input_ids[..., None])[..., 0]
        return (per_token * names.attention_mask).sum(-1), prompt.input_ids.shape[1]


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a Hugging Face model over System One.")
    parser.add_argument("model", help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("--port", type=int, default=8787)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    is_encoder_decoder = transformers.AutoConfig.from_pretrained(arguments.model).is_encoder_decoder
    scorer = (EncoderDecoder if is_encoder_decoder else Reranker)(arguments.model)

    @torch.inference_mode()
    def answer(request: dict) -> dict:
        answers, tokens = {}, 0
        for name, question in request["questions"].items():
            scores, used = scorer.score(question["instructions"], question["criteria"])
            odds = dict(zip(question["criteria"], scores.softmax(0).tolist(), strict=True))
            best = max(odds, key=odds.__getitem__)
            answers[name] = {
                "type": "choice",
                "choice": best,
                "confidence": odds[best],
                "probabilities": odds,
            }
            tokens += used
        usage = {"input_tokens": tokens, "output_tokens": 0}
        return {"model": arguments.model, "answers": answers, "usage": usage}

    with suppress(KeyboardInterrupt):
        serve_forever(answer, "127.0.0.1", arguments.port)


if __name__ == "__main__":
    main()
