import numpy as np


class RobustZ:
    """How far each value lies from the median of its channel's last `window`, in the warm-up's deviations."""

    def __init__(self, window=50):
        self.window = self.min_warmup = window

    def fit(self, values):
        deviation = 1.48 * np.nanmedian(np.abs(values - np.nanmedian(values, axis=0)), axis=0)
        self.limit = 6 * np.maximum(deviation, 1e-12)  # six deviations score 1, and raise an alert
        self.recent = values[-self.window :]

    def update(self, values):
        scores = np.empty(values.shape)
        for row, sample in enumerate(values):
            scores[row] = np.abs(sample - np.nanmedian(self.recent, axis=0)) / self.limit
            self.recent = np.vstack([self.recent[1:], np.where(np.isnan(sample), self.recent[0], sample)])
        return scores  # one for each row would do; one for each value also says which channel is to blame

    def get_state(self):
        return {"limit": self.limit, "recent": self.recent}

    def set_state(self, arrays):
        self.limit, self.recent = arrays["limit"], arrays["recent"]
