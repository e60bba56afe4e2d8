# OpenAI's list prices in dollars a million tokens, each with the date of the list it was checked
# against. For another model, provider or price, set model.price.input and model.price.output.
# A dated snapshot has its model's entry, and a tuned model that of "ft:" and its base.
gpt-6-luna: { input: 0.10, cached: 0.01, cache_write: 0.125, output: 0.50, reasons: true, checked: "2026-09-22" }
gpt-6-sol: { input: 2.00, cached: 0.20, cache_write: 2.50, output: 10.00, reasons: true, checked: "2026-09-22" }
gpt-4.1-mini: { input: 0.40, cached: 0.10, output: 1.60, retires: "2027-01-14", checked: "2025-04-14" }
gpt-4o-mini: { input: 0.15, cached: 0.075, output: 0.60, retires: "2027-01-14", checked: "2025-04-14" }
"ft:gpt-4.1-mini": { input: 0.80, cached: 0.20, output: 3.20, training: 5.00, checked: "2025-04-14" }
"ft:gpt-4o-mini": { input: 0.30, cached: 0.15, output: 1.20, training: 3.00, checked: "2025-04-14" }
