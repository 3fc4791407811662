"""The `usad` detector."""
