"""The shipped files, as far as their own programs or the service can check them."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from monitor.engine.settings import Overrides
from monitor.service import config
from tests.programs import DEPLOY


def run(*command):
    done = subprocess.run(command, cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_promtool_takes_the_configuration_and_passes_the_rules_tests(program):
    run(program("promtool"), "check", "config", "prometheus.yml")
    run(program("promtool"), "test", "rules", "rules_test.yml")


def test_each_rule_has_a_test():
    rules, tests = ((DEPLOY / name).read_text() for name in ("rules.yml", "rules_test.yml"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"alertname: (\w+)", tests))


@pytest.mark.parametrize("alert", ["StreamAnomaly", "SigmawatchDiskFull"])
@pytest.mark.parametrize(
    ("severity", "receiver"), [("info", "nobody"), ("warning", "nobody"), ("critical", "pager")]
)
def test_only_critical_alerts_page(program, alert, severity, receiver):
    route = program("amtool"), "config", "routes", "test", "--config.file=alertmanager.yml"
    assert run(*route, f"alertname={alert}", f"severity={severity}").split()[0] == receiver


def test_amtool_takes_the_configuration(program):
    run(program("amtool"), "check-config", "alertmanager.yml")


def test_systemd_takes_the_unit(program, tmp_path):
    unit = (
        (DEPLOY / "sigmawatch.service")
        .read_text()
        .replace("/opt/sigmawatch/bin", str(Path(sys.executable).parent))
    )
    (tmp_path / "sigmawatch.service").write_text(unit)
    assert "sigmawatch" not in run(program("systemd-analyze"), "verify", tmp_path / "sigmawatch.service")


def test_compose_mounts_files_that_exist():
    services = yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"].values()
    mounted = [volume.partition(":")[0] for one in services for volume in one["volumes"] if volume[0] == "."]
    assert mounted
    assert [path for path in mounted if not (DEPLOY / path).is_file()] == []


def test_telegraf_writes_to_the_default_address_and_its_counters_are_known():
    settings = config.load(DEPLOY / "monitor.toml", {})
    (output,) = tomllib.loads((DEPLOY / "telegraf.conf").read_text())["outputs"]["influxdb_v2"]
    assert output["urls"] == [f"http://{settings.host}:{settings.port}"]
    counters = ["net_bytes_recv", "diskio_io_time", "diskio_weighted_io_time", "diskio_reads", "swap_in"]
    gauges = ["net_speed", "diskio_iops_in_progress", "mem_total", "cpu_usage_idle"]
    rules = settings.engine_rules()
    assert [m for m in counters + gauges if rules.settings(m + '{host="a"}', Overrides()).counter] == counters
