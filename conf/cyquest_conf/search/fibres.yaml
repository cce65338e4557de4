# @package _global_
# Reflexive sections of a polytope: the fibres that its Calabi-Yau manifolds may have.
defaults:
  - /spaces/subspace
  - /terms/reflexivity
  - /terms/rank
  - override /polytope: delta5
  # The complete list takes less time than a learner needs to start.
  - override /default_agent: exhaustive
  - _self_

episode_length: 20
default_budget: {seconds: 60, patience: 2000}
