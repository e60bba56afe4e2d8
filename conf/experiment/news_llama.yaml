# @package _global_
# The reference Llama on CNN/DailyMail. For your own text, add data=corpus data.path=FILE.
defaults:
  - override /model: news_llama
  - override /data: cnn_dailymail
