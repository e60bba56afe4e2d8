# About 350M parameters, and 20 tokens for each.
defaults: [tiny_llama, _self_]
hidden_size: 1024
intermediate_size: 2816
layers: 25
heads: 16
kv_heads: 4
max_length: 2048
learning_rate: 0.002
batch_size: 128
max_tokens: 7.0e9
validations: 20
