"""`auto` on machines: each channel is judged by what it does at this load, against a fixed reference."""
