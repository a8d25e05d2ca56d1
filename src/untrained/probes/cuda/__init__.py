"""The Triton kernel, for features on a GPU."""
