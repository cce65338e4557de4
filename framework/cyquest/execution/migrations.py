"""Brings the settings of a folder that an earlier release wrote up to the present format."""

import copy
from typing import Any

FORMAT = 2

Config = dict[str, Any]


def migrated(config: Config, version: int) -> Config:
    """The settings that mean today what `config` meant in a folder of format `version`."""
    config = copy.deepcopy(config)
    if version == 1:
        _from_format_1(config)
    return config


def _from_format_1(config: Config) -> None:
    """Each step must leave migrated settings alone: a kill can come before the format is raised."""
    config.setdefault("quantities", {})
    config.setdefault("geometry", {})
    # Its terms are stored, and they are those that the search of this name has now.
    if config["search"] == "standard_models":
        config["search"] = "three_families"
    if config["agent"]["name"] == "dqn":
        _from_best_first_dqn(config["agent"])


def _from_best_first_dqn(agent: Config) -> None:
    """With an objective `dqn` now climbs by a policy of another kind, and sets its own greed."""
    if agent.get("frontier"):
        agent.update(policy="auto", gamma=None, learning_rate=None)
    elif "frontier" in agent and agent["policy"] in (None, "volume"):
        agent["policy"] = "auto"
    for name in ("frontier", "drift", "stall", "context"):
        agent.pop(name, None)
