# CNN/DailyMail 3.0.0 (Hermann et al.; See et al.). data.path is null to download, or your copy.
defaults: [corpus, _self_]
_target_: bakeoff.data.corpus.builtin.load_cnn_dailymail
train_articles: 50000 # the first so many; null is all. A tokenizer learns from all
held_articles: 5000 # of the validation and of the test split
