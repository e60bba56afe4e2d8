# @package _global_
# Would more training rows change the verdict? Add data=table data.path=FILE data.target=COLUMN.
study:
  x: data.max_train_rows
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: constant,tfidf_linear,lightgbm
      data.max_train_rows: 100,300,1000,3000,10000,30000,100000,null
