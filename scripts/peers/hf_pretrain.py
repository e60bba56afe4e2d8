"""The reference Llama in the Hugging Face Trainer, as its own documentation would write it.

It shares bakeoff's split and its step timer. Prints one line of JSON.
"""

import argparse
import json
import time

import datasets
import torch
import transformers

from bakeoff.data.corpus.load import load_corpus
from bakeoff.memory import peak_memory_gb
from bakeoff.training.throughput import Stopwatch

LENGTH, VOCABULARY = 128, 50_257


class StepTimer(transformers.TrainerCallback):
    def __init__(self):
        self.watch = Stopwatch()

    def on_step_begin(self, *_, **__):
        self.watch.begin()

    def on_step_end(self, arguments, *_, **__):
        rows = arguments.train_batch_size * arguments.gradient_accumulation_steps
        self.watch.end(rows, rows * LENGTH)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("folder", help="where the trained model is saved")
    parser.add_argument("settings", type=json.loads, help="TrainingArguments, as JSON")
    options = parser.parse_args()

    texts = load_corpus(path=options.corpus).train.inputs.text.tolist()
    tokenizer = transformers.GPT2Tokenizer().train_new_from_iterator(
        texts, VOCABULARY, show_progress=False
    )
    blocks = [
        ids[start : start + LENGTH]
        for ids in tokenizer(texts).input_ids
        for start in range(0, len(ids) - LENGTH + 1, LENGTH)
    ]
    transformers.set_seed(0)
    network = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(
            vocab_size=VOCABULARY,
            hidden_size=512,
            intermediate_size=1376,
            num_hidden_layers=4,
            num_attention_heads=4,
            max_position_embeddings=LENGTH,
            bos_token_id=tokenizer.bos_token_id,
            eos_token_id=tokenizer.eos_token_id,
            use_cache=False,
        )
    )
    recipe = {
        "per_device_train_batch_size": 32,
        "gradient_accumulation_steps": 8,
        "learning_rate": 5e-4,
        "weight_decay": 0.1,
        "lr_scheduler_type": "cosine",
        "warmup_steps": 1000,
        "dataloader_drop_last": True,
        "save_strategy": "no",
        "report_to": "none",
    }
    timer = StepTimer()
    trainer = transformers.Trainer(
        network,
        transformers.TrainingArguments(options.folder, **recipe | options.settings),
        train_dataset=datasets.Dataset.from_dict({"input_ids": blocks, "labels": blocks}),
        callbacks=[timer],
    )
    start = time.perf_counter()
    trainer.train()
    measured = {"fit_seconds": time.perf_counter() - start, "peak_memory_gb": peak_memory_gb()}
    if torch.cuda.is_initialized():
        measured["peak_gpu_memory_gb"] = torch.cuda.max_memory_allocated() / 1e9
    trainer.save_model()
    tokenizer.save_pretrained(options.folder)
    print("\n" + json.dumps(measured | timer.watch.cost()))


if __name__ == "__main__":
    main()
