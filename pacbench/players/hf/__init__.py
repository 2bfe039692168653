"""A Hugging Face model as a player, run in this process. Only `model` imports PyTorch."""
