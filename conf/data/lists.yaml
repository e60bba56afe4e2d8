# Ranking: a row for each query and document, with a relevance label.
_target_: bakeoff.data.lists.load.load_lists
path: null # a table, LibSVM with qid, ELWC TFRecords, qrels, or a folder of any of these
test_path: null
val_path: null
queries_path: null # with qrels: the texts that its ids stand for
documents_path: null
candidates_path: null # with qrels: a TREC run to rerank; unjudged documents are irrelevant

# Columns. Null finds them by their usual names. Every other column of numbers is a feature.
target: null
query: null # its text, or an id
document: null # its text, or an id; or several columns, as in [title,body]
query_id: null
document_id: null
drop: []
keep: [] # use these though they look like identifiers, positions or leaks
missing: null
decimal: null
encoding: null
sheet: null

gain: linear # of a label's grade; or exponential, 2^grade - 1
zero: 0 # the label whose grade is 0
relevant: null # the lowest label that counts for mrr, map, precision and recall; null is zero + 1
no_relevant: zero # a query with no relevant document scores zero or one; or skip it

split_seed: 0
test_size: 0.2 # of the queries
val_size: 0.2 # of what is left, and at most 2,000 queries
shared_queries: refuse # a query in two files. drop it from training; or distinct, if ids restart
max_train_rows: null # a seeded sample of whole queries
max_test_rows: null
