"""The processes that the engines run in. worker.py starts them."""
