"""The threads around one journal: they commit, score, fit, checkpoint and compact."""
