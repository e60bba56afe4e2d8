"""Models behind the OpenAI API, or any server that speaks it."""
