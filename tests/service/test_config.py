import pytest

from monitor.engine.settings import Overrides
from monitor.service.config import load


def config(tmp_path, text, **flags):
    path = tmp_path / "monitor.toml"
    path.write_text(text)
    return load(path, flags)


def test_flags_win_over_the_file_and_units_are_read(tmp_path):
    loaded = config(
        tmp_path, 'port = 1\ntrain = 500\nretention = "2d"\nmax_memory = "1.5 GiB"', port=2, train=None
    )
    assert (loaded.port, loaded.train, loaded.retention, loaded.max_memory) == (2, 500, 172_800, 3 << 29)


def test_a_rule_takes_limits_options_durations_and_a_class_of_the_operators(tmp_path):
    text = """
    train = "7d"
    [[rules]]
    match = "wind*"
    detector = "examples.robust_z:RobustZ"
    options = { window = 50 }
    min = 0
    max = 7.1
    silence_after = "2h"
    """
    settings = config(tmp_path, text).engine_rules().settings("wind", Overrides())
    assert (settings.train, settings.options, settings.silence_after) == ("7d", (("window", 50),), 7200)
    assert (settings.detector, settings.min, settings.max) == ("examples.robust_z:RobustZ", 0, 7.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "prot"),
        ('[[rules]]\nmatch = "a"\ntreshold = 1', r"treshold.*rules\[0\]"),
        ('[[rules]]\ndetector = "magic"', r"rules\[0\].*magic"),
        ('retention = "soon"', "30d.*retention"),
        ("retention = 0", "keep nothing"),
        ("retention = 30", "a number and a unit"),
        ('retention = "6m"', "the least is 1h"),
        ("max_memory = 8", "a number and a unit"),
        ("threshold = inf", "finite"),
        ("train = 3", "at least"),
        ('train = "soon"', "7d"),
        ('silence_after = "2"', "a number and a unit"),
        ("port = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        config(tmp_path, text)
