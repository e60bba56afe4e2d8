# Text, for the language models.
_target_: bakeoff.data.corpus.load.load_corpus
path: null # a text file, a table, a folder, a pattern such as 'logs/*.txt', or hf://OWNER/NAME
text: null # a table's column; by default the one with the most text
test_path: null
val_path: null
document: auto # what a document is in a text file: file, paragraph or line
encoding: null
sheet: null

split_seed: 0
test_size: auto # a share of the documents; auto is 5%, and at most about 4 MB
val_size: auto # likewise, and at most about 1 MB
max_train_rows: null # a seeded sample of documents
max_test_rows: null
