"""A simulated pump's fault goes through real Telegraf, with the shipped files, to an alert on the machine."""

import re
import subprocess
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from asyncua import ua
from asyncua.sync import Server

from tests import programs
from tests.serving import Served, wait_until

PUMP, TRAIN, STEP = 'pump{asset="P101"}', 200, 0.04
SENSORS = "speed", "flow", "pressure"


def telegraf(name, folder, ports, ready):
    config = programs.shipped(name, folder, ports)
    config.write_text(config.read_text().replace('"1s"', f'"{STEP}s"'))
    return programs.started(["telegraf", "--config", config], folder, lambda log: ready in log)


@contextmanager
def mqtt(folder, service, program):
    """Gives a function that publishes one sensor's value."""
    program("mosquitto")
    host, port = (address := programs.free_address()).split(":")
    (config := folder / "mosquitto.conf").write_text(f"listener {port} {host}\nallow_anonymous true\n")
    command = [program("mosquitto_pub"), "-h", host, "-p", port, "-q", "1", "-l", "-t"]
    with (
        programs.started(["mosquitto", "-c", config], folder, lambda log: "running" in log),
        telegraf("telegraf-mqtt.conf", folder, {1883: address, 8750: service.url}, "Connected"),
        ExitStack() as stack,
    ):
        pipes = {}
        for sensor in SENSORS:
            process = subprocess.Popen(
                [*command, f"plant/pump/P101/{sensor}"], stdin=subprocess.PIPE, text=True
            )
            pipes[sensor] = stack.enter_context(process).stdin
            stack.callback(process.kill)
        yield lambda sensor, value: print(value, file=pipes[sensor], flush=True)


@contextmanager
def opcua(folder, service, _program):
    server, address = Server(), programs.free_address()
    server.set_endpoint(f"opc.tcp://{address}")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    space = server.register_namespace("urn:plant")
    nodes = {
        sensor: server.nodes.objects.add_variable(ua.NodeId(f"P101.{sensor.title()}", space), sensor, 50.0)
        for sensor in SENSORS
    }
    with server, telegraf("telegraf-opcua.conf", folder, {4840: address, 8750: service.url}, "[agent]"):
        yield lambda sensor, value: nodes[sensor].write_value(value)


@pytest.mark.parametrize("floor", [mqtt, opcua])
def test_a_loss_of_flow_alerts_on_the_pump_and_blames_its_flow(tmp_path, program, floor):
    program("telegraf")
    manual = (programs.DEPLOY.parent / "docs/plant.md").read_text()
    machine = re.search(r"\[\[machines\]\].*?(?=```)", manual, re.DOTALL)[0].replace('"1m"', f'"{STEP}s"')
    rng = np.random.default_rng(0)

    with (
        Served(tmp_path, "--train", TRAIN, config=machine) as service,
        floor(tmp_path, service, program) as send,
    ):

        def tick(loss):
            for sensor in SENSORS:
                send(sensor, rng.normal(50, 1) - loss * (sensor == "flow"))
            time.sleep(STEP / 2)
            return service.request("GET", service.path(PUMP)).json()

        wait_until(lambda: (pump := tick(0)).get("state") == "scoring" and pump["scored"] > TRAIN + 20)
        healthy = service.stream(PUMP)["samples"]

        def alerted():
            tick(30)
            alerts = service.get("/v1/alerts", stream=PUMP)["alerts"]
            return [alert for alert in alerts if (alert["end"] or healthy) >= healthy and alert["peak"] > 2]

        assert wait_until(alerted, what="the alert")[0]["blame"][0]["name"] == "pump_flow"
        assert set(service.stream(PUMP)["channel_names"]) == {f"pump_{sensor}" for sensor in SENSORS}
