from tests.shard.simulated_service import SimulatedService
from tests.shard.simulation import EVENTS, Simulation


def test_months_of_churn_and_faults_leave_what_a_plain_model_expects(tmp_path):
    simulation = Simulation(SimulatedService, tmp_path, seed=0)
    simulation.run(days=64)
    assert {event for _, event, _ in simulation.history} == set(EVENTS)
