"""What a detector says about a sample beside its score: a band, and a row of int16 notes, zero by default.

Both annotate alerts and never open or close one. A kernel skips either if it has no rows.
"""

EXPECTED, LOWER, UPPER, BAND = range(4)  # the columns of a band, and their number

KIND = 0  # an index into KINDS
LAG = 1  # how many samples ago the anomaly began
ADAPTED = 2  # 1 if the signal is still changed and the detector has learned it
ECHO = 3  # 1 if the score speaks of earlier samples, so that it is no reason to page
BLAME = 4  # the first of BLAMED channels, worst first, counted from 1; 0 is no channel
BLAMED = 5
WIDTH = BLAME + BLAMED

# Stored alerts hold these positions: only append.
KINDS = ("anomaly", "spike", "level shift", "drift", "shape", "noise", "stuck", "relation", "silent", "limit")
UNKNOWN, SPIKE, LEVEL_SHIFT, DRIFT, SHAPE, NOISE, STUCK, RELATION, SILENT, LIMIT = range(len(KINDS))
