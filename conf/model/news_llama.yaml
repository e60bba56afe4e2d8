# The reference recipe, as usually trained with the Hugging Face Trainer.
defaults: [tiny_llama, _self_]
hidden_size: 512
intermediate_size: 1376
layers: 4
heads: 4
max_length: 128
tied: false
zero_init: false
vocab_size: 50257
packed: false
muon_rate: null
embedding_rate: null
learning_rate: 0.0005
betas: [0.9, 0.999]
weight_decay: 0.1
warmup: 1000
schedule: cosine
batch_size: 256
micro_batch_size: 32
epochs: 1
max_tokens: null
validate_every: 1000
keep_best: false
search:
  muon_rate: null
  embedding_rate: null
  learning_rate: { low: 0.0001, high: 0.003, log: true }
