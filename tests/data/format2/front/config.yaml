search: volume
polytope: {name: h23, file: null, vertices: null, index: null, dual: null, shard: null}
geometry: {}
spaces:
  triangulation: {encoding: flips}
terms:
  regularity: {weight: 1.0, penalty: 1.0, measure: auto}
  volume: {weight: 1.0, penalty: 100.0, target: null, min: null, max: null}
  decay_constant: {weight: 1.0, penalty: 100.0, target: null, min: null, max: null,
    axion: lightest, near_mass: null}
  bounded_tip: {weight: 0.0, penalty: 1.0}
  large_divisors: {weight: 0.0, penalty: 1.0, least: 1.0}
quantities:
  axions: {W0: 1.0, gs: 0.5, qcd: null, qed: null, qcd_volume: 40.0}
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
  onward: false
  temperature: 0.0
  epsilon_start: 1.0
  epsilon_end: 0.05
  exploration_steps: 2000
  gamma: 0.3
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
budget: {seconds: null, evaluations: 100, solutions: null, patience: null, total_seconds: null,
  total_evaluations: null}
seed: 0
threads: 1
keep: 2
up_to_symmetry: false
episode_length: 1000
cache: 1000000
record: []
tensorboard: false
starts: null
