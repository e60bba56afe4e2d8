# About a billion parameters, and 20 tokens for each.
defaults: [tiny_llama, _self_]
hidden_size: 2048
intermediate_size: 5632
layers: 20
heads: 16
kv_heads: 4
max_length: 2048
learning_rate: 0.001
batch_size: 256
max_tokens: 2.0e10
validations: 20
