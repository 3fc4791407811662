"""The `spc` detector."""
