# @package _global_
# Baselines against fine-tuned LLMs, on Amazon prices.
defaults:
  - override /data: amazon
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: random,constant,feature_linear,bow_linear,w2v_linear,w2v_svr,w2v_forest,tfidf_linear,llama_lora,llama_qlora
