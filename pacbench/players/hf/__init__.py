"""A Hugging Face model as a player, run in this process. PyTorch is imported in the warm-up."""
