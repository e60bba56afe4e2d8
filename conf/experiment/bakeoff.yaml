# @package _global_
# The models that suit the data and the hardware, cheapest first, within the time limit.
time_limit: 1800
# Each runs: always, never, or with text, no_text, a gpu, text_or_gpu, or your own predictions.
contenders:
  also: [] # such as [openai]: an API model runs only if it is named
  table:
    constant: always
    column: predictions
    feature_linear: no_text
    tfidf_linear: text
    lightgbm: always
    xgboost: no_text
    wide_deep: no_text
    sparse_mlp: text
    kernel_ridge: text
    ensemble: always
    embed_knn: text
    llama_qlora: text_or_gpu
  language:
    pretrained_lm: always
    tiny_llama: always
  ranking:
    bm25: text
    lambdamart: always
    neural_ranker: always
    cross_encoder: text
  recommending:
    popularity: always
    like_rate: always
    ease: always
    bpr: always
    hybrid: always
    lm_zeroshot: text
    bert_nsp: text
hydra:
  mode: MULTIRUN
