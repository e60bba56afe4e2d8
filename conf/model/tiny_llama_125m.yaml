# About 125M parameters, and 20 tokens for each.
defaults: [tiny_llama, _self_]
hidden_size: 768
intermediate_size: 2048
layers: 12
heads: 12
kv_heads: 4
max_length: 1024
learning_rate: 0.003
batch_size: 128
max_tokens: 2.5e9
validations: 20
