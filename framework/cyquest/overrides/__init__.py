"""Hydra composition: from overrides, dictionaries and the user's YAML files to `Settings`."""

from cyquest.overrides.composer import Composer, compose
from cyquest.overrides.errors import hydra_errors
from cyquest.overrides.groups import config_files
from cyquest.overrides.settling import budget_of

__all__ = ["Composer", "budget_of", "compose", "config_files", "hydra_errors"]
