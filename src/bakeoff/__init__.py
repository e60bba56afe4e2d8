"""Is the LLM worth it on my data?"""
