"""The `mlp` detector."""
