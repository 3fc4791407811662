"""Sensors that report apart, joined as the channels of one stream: in files and live alike."""
