_target_: bakeoff.models.llm.finetune.FineTunedLM
# Any causal LM, by Hub name or folder, or a tiny_llama run.
# auto: Llama-3.1-8B on a GPU that fits it, else SmolLM2-135M.
base: auto
revision: null # a Hub commit or branch
quantise: true # NF4 with double quantisation
readout: distribution # the median of a distribution over bins; digits writes the number out
bins: 48
max_length: auto # tokens, question and answer included: 256 on a GPU, 64 on a CPU
question: null # made from the target's name
field_order: informative # the most telling fields first, as the end is cut; or table

rank: 32
alpha: 64
dropout: 0.0
target_modules: null # the attention projections: q, k, v and o

learning_rate: auto # 5e-4 for 135M, 2e-4 for 8B; warm-up, then a cosine
warmup: 0.05
batch_size: 16 # over all devices
micro_batch_size: auto # rows in one pass on one device; as many as fit
epochs: auto # 2; 1 for over 3,000 rows on a CPU without bfloat16
validations: 4 # the best of them is kept
gradient_checkpointing: auto # only if memory needs it

search: # for `bakeoff tune`
  learning_rate: { low: 0.00005, high: 0.002, log: true }
  rank: [8, 16, 32, 64]
  dropout: [0.0, 0.05, 0.1]
