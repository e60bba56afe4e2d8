# Sends each test row to OPENAI_BASE_URL (by default OpenAI), with the key in OPENAI_API_KEY.
_target_: bakeoff.models.hosted.prompted.Prompted
name: gpt-6-luna # on Azure, the deployment's name
shots: 0 # training rows shown with their answers
retrieve: false # true shows each row its most similar ones

budget_usd: 1.0 # a hard cap for this job
budget_tokens: null # a cap in tokens; with no price, a remote server needs one
price: { input: null, output: null } # dollars a million tokens; null takes conf/api_models.yaml's
batch: false # the Batch API: half the price, and up to a day's wait
validate: auto # also pay for the validation rows; auto does where a sweep must choose settings

question: null # made from the target's name
field_order: informative # the most telling fields first, as the end is cut; or table
max_characters: 2000 # of a row; an example gets a third of that
structured: true # ask for JSON by a schema, where the server can
reasoning_effort: none # low, medium or high rules out log-probabilities
max_tokens: auto # of a reply, reasoning included: 100, or 4,000 with reasoning
concurrency: 64
timeout: 120 # seconds for one reply
