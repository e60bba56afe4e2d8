# Generated notes about products.
defaults: [corpus, _self_]
_target_: bakeoff.data.corpus.builtin.load_demo_corpus
rows: 2000
