search: standard_models
polytope: {name: delta3, file: null, vertices: null, index: null, dual: null, shard: null}
geometry: {}
spaces:
  triangulation: {encoding: auto}
  bundle: {max_charge: 4, moves: auto, rank: 5}
terms:
  regularity: {weight: 1.0, penalty: 1.0, measure: auto}
  gut: {weight: 1.0, penalty: 1.0}
  structure_group: {weight: 1.0, penalty: 1.0}
  anomaly: {weight: 1.0, penalty: 1.0}
  spectrum: {weight: 1.0, penalty: 1.0, group_order: 1}
  slope: {weight: 1.0, penalty: 1.0}
  no_antifamilies: {weight: 0.0, penalty: 1.0}
  higgs: {weight: 0.0, penalty: 1.0, max_pairs: null}
  stability: {weight: 0.0, penalty: 1.0}
quantities:
  stability_certificate: {thorough: null}
reward: {name: difference}
agent:
  name: dqn
  preset: dqn
  policy: auto
  save: null
  move_layers: [32, 32]
  state_layers: null
  n_envs: null
  shortlist: 6
  tabu: true
  onward: true
  temperature: 0.05
  epsilon_start: 1.0
  epsilon_end: 0.02
  exploration_steps: 2000
  gamma: 0.8
  reward_scale: null
  bonus: 2.0
  learning_rate: null
  alpha: 1.0
  centre: false
  loss: huber
  batch_size: 128
  replay_ratio: 4.0
  buffer_size: 50000
  target_every: 50
  train_steps: 50000
  train_episodes: null
budget: {seconds: null, evaluations: null, solutions: 2, patience: null, total_seconds: null,
  total_evaluations: null}
seed: 0
threads: 1
keep: null
up_to_symmetry: false
episode_length: 200
cache: 0
record: []
tensorboard: false
starts: null
