"""Trains the networks of `auto`: `python -m training FOLDER`. It is not part of the installed package."""
