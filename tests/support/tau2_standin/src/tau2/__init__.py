"""A small stand-in for tau2-bench, of our own writing: only the names that the bridge uses.

To stay small, every module of that package is the one file `registry.py`.
"""

import sys

from tau2 import registry as everything

_MODULES = """config agent agent.llm_agent data_model data_model.message data_model.simulation
data_model.tasks evaluator orchestrator orchestrator.orchestrator runner runner.build user"""

config = everything
sys.modules.update({f"tau2.{name}": everything for name in _MODULES.split()})
