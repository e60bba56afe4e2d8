# The answer of the nearest training rows. `bakeoff predict --neighbours 3` shows them.
_target_: bakeoff.models.neural.embed_knn.EmbedKnn
base: sentence-transformers/all-MiniLM-L6-v2 # by Hub name or folder
max_length: 96 # tokens of a row's text
neighbours: auto # 1 to 40, by how well training rows are predicted from the others
column_weight: auto # of numbers, measures and categories beside the text: 0 to 1, likewise
