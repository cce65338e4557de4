# @package _global_
# The quickest path of light through slabs of different refractive index.
defaults:
  - /spaces/path
  - /terms/fermat_time
  - override /polytope: null
  - override /reward: best_so_far
  - _self_

spaces:
  path:
    start: level

episode_length: 300
default_budget: {evaluations: 30_100, seconds: 120}
tuning:
  dqn: {n_envs: 16}
