"""The kernel decorator, and helpers for pointers and vector registers. Nothing about anomalies."""
