# @package _global_
# Reflexive sections of a polytope: the fibres that its Calabi-Yau manifolds may have.
defaults:
  - /spaces/subspace
  - /terms/reflexivity
  - /terms/rank
  - override /polytope: delta5
  # The complete list mostly takes less time than a learner needs to start.
  - override /default_agent: list_or_dqn
  - _self_

episode_length: 20
default_budget: {seconds: 60, patience: 2000}
