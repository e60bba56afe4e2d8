# Uploads the training and validation rows, has the service tune a model, and scores that.
# OpenAI has closed self-serve tuning: this needs Azure or another compatible provider.
defaults: [openai, _self_]
_target_: bakeoff.models.hosted.tuned.Tuned
name: gpt-4o-mini-2024-07-18 # the base
epochs: 1
learning_rate_multiplier: auto
job: null # follow this job, and create none
tuned: null # score this tuned model or Azure deployment, and tune nothing
price: { training: null } # with input and output, the tuned model's
structured: false
