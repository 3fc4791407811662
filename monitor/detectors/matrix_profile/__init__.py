"""The `matrix_profile` detector."""
