defaults: [llama_qlora, _self_]
quantise: false
