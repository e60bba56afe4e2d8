# The prompt also carries the most similar training rows, with their answers.
defaults: [openai, _self_]
shots: 5
retrieve: true
