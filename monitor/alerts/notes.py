"""What a detector says about a sample beside its score: one row of int16, all zero by default.

Notes annotate alerts and never open or close one. A kernel that gets notes with no rows skips them.
"""

KIND = 0  # an index into KINDS
LAG = 1  # how many samples ago the anomaly began
ADAPTED = 2  # 1 if the signal is still changed and the detector has learned it
BLAME = 3  # the first of BLAMED channels, worst first, counted from 1; 0 is no channel
BLAMED = 5
WIDTH = BLAME + BLAMED

# Stored alerts hold these positions: only append.
KINDS = ("anomaly", "spike", "level shift", "drift", "shape", "noise", "stuck", "relation", "silent")
UNKNOWN, SPIKE, LEVEL_SHIFT, DRIFT, SHAPE, NOISE, STUCK, RELATION, SILENT = range(len(KINDS))
