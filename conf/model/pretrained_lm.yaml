# @package _global_
# Any causal language model, scored on the same test documents.
defaults:
  - override /data: demo_corpus
model:
  _target_: bakeoff.models.llm.pretrained.PretrainedLM
  base: HuggingFaceTB/SmolLM2-135M # a Hub name, a folder or a tiny_llama run
  revision: null # a Hub commit or branch
  max_length: auto # the base's own context, up to 1,024 tokens

  epochs: 0 # scores it as it is. More, or trainer.max_steps, trains every weight further
  learning_rate: 0.00005
  weight_decay: 0.01
  warmup: 0.05
  batch_size: 8
  micro_batch_size: auto
  gradient_checkpointing: auto
  validations: 4
  prompts: [The]

  search: # for `bakeoff tune`
    epochs: [1, 2]
    learning_rate: { low: 0.00001, high: 0.0005, log: true }
