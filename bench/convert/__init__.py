"""Scripts that each turn a model into what one engine loads. models.py runs and caches them."""
