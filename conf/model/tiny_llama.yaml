# @package _global_
# A Llama from random weights. This size takes minutes on a CPU; tiny_llama_1b is the largest.
defaults:
  - override /data: demo_corpus
model:
  _target_: bakeoff.models.llm.scratch.ScratchLlama
  hidden_size: 96
  intermediate_size: 256
  layers: 2
  heads: 3
  kv_heads: null # as many as heads
  max_length: 128 # tokens of context
  tied: false # true embeds and predicts tokens with one matrix
  zero_init: true # blocks start as the identity, and the output layer at zero

  tokenizer: null # a Hub name or folder; null learns a byte-level BPE from the training documents
  vocab_size: auto # sized to the corpus and the model
  packed: true # false cuts each document into blocks, and drops its short tail

  muon_rate: 0.02 # for the blocks' matrices; null leaves them to AdamW
  learning_rate: 0.01 # AdamW's
  embedding_rate: 0.2 # AdamW's for untied embeddings; null is learning_rate
  betas: [0.9, 0.95]
  weight_decay: 0.0
  warmup: 0.02 # a share of the run, or a number of steps
  schedule: trapezoid # or cosine
  batch_size: 16 # rows of max_length tokens, over all devices
  micro_batch_size: auto # rows in one pass on one device; as many as fit
  gradient_checkpointing: auto # only if memory needs it
  epochs: auto # until max_tokens, and at most 6
  max_tokens: 2400000

  validations: 4
  validate_every: null # steps, in place of that
  keep_best: true # false keeps the last weights
  prompts: ["", The] # continued at each validation

  search: # for `bakeoff tune`
    muon_rate: { low: 0.005, high: 0.06, log: true }
    learning_rate: { low: 0.001, high: 0.03, log: true }
    embedding_rate: { low: 0.03, high: 0.6, log: true }
    weight_decay: [0.0, 0.01, 0.1]
