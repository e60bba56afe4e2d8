# @package _global_
# What `make run` runs. The base is named so that it needs no account, even with a GPU.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: constant,column,feature_linear,tfidf_linear,lightgbm,llama_qlora
      model.base: HuggingFaceTB/SmolLM2-135M
