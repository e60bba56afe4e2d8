"""Causal language models, fine-tuned with LoRA or QLoRA."""
