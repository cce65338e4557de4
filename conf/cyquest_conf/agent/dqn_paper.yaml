# @package _global_
# DQN as in arXiv:2405.21017: a one-hot state, and 1,000 episodes of training on each polytope.
defaults:
  - dqn@agent
  - _self_

agent:
  move_layers: []
  state_layers: [100, 200]
  loss: mse
  alpha: 0.7
  gamma: 0.618
  train_episodes: 1000
  # The paper's plain rewards and choice of moves.
  reward_scale: 1
  bonus: 0
  tabu: false
  shortlist: 64
  # The paper does not give these.
  n_envs: 64
  target_every: 25
  replay_ratio: 8
  train_steps: 1e6
  epsilon_end: 0.1

default_budget:
  patience: 1000
