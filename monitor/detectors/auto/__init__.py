"""The default detector, `auto`."""
