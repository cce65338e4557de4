# @package _global_
# Stable line bundle sums with three families, no antifamily, and a Higgs pair.
defaults:
  - /spaces/triangulation
  - /spaces/bundle
  - /terms/regularity
  - /terms/gut
  - /terms/structure_group
  - /terms/anomaly
  - /terms/spectrum
  - /terms/slope
  - /terms/no_antifamilies
  - /terms/higgs
  - /terms/stability
  - override /polytope: delta3
  - _self_

episode_length: 200
default_budget: {seconds: 120, patience: 500}
tuning:
  dqn: {onward: true, temperature: 0.05, epsilon_end: 0.02, n_envs: 128, replay_ratio: 2}
