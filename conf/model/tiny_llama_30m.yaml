# About 30M parameters, and 20 tokens for each.
defaults: [tiny_llama, _self_]
hidden_size: 384
intermediate_size: 1024
layers: 10
heads: 6
kv_heads: 6
max_length: 512
learning_rate: 0.004
batch_size: 64
max_tokens: 6.0e8
validations: 20
