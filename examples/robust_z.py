import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


class RobustZ:
    """How far each value lies from the median of its channel's last `window`, in the warm-up's deviations."""

    def __init__(self, window=50):
        self.window = self.min_warmup = window

    def fit(self, values):
        deviation = 1.48 * np.nanmedian(np.abs(values - np.nanmedian(values, axis=0)), axis=0)
        self.limit = 6 * np.maximum(deviation, 1e-12)  # six deviations score 1, and raise an alert
        self.recent = values[-self.window :]

    def update(self, values):
        line = np.vstack([self.recent, values])
        medians = np.nanmedian(sliding_window_view(line[:-1], self.window, axis=0), axis=-1)
        self.recent = line[-self.window :].copy()
        return np.abs(values - medians) / self.limit  # a score for each value also says which channel is off

    def get_state(self):
        return {"limit": self.limit, "recent": self.recent}

    def set_state(self, arrays):
        self.limit, self.recent = arrays["limit"], arrays["recent"]
