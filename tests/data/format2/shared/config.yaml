search: volume
polytope:
  name: h23
  file: null
  vertices:
  - - [0, 0, 1, 2]
    - [2, 2, -1, -2]
    - [-2, -1, 0, 2]
    - [-1, -2, 2, 2]
    - [0, 1, 0, -2]
    - [1, 0, -2, -2]
    - [0, 0, -1, 0]
    - [0, 0, 1, 0]
    - [0, 1, 0, 0]
    - [1, 0, 0, 0]
  - - [0, 0, 1, 2]
    - [2, 2, -1, -2]
    - [-2, -1, 0, 2]
    - [-1, -2, 2, 2]
    - [0, 1, 0, -2]
    - [1, 0, -2, -2]
    - [0, 0, -1, 0]
    - [0, 0, 1, 0]
    - [0, 1, 0, 0]
    - [1, 0, 0, 0]
  index: null
  dual: null
  shard: null
geometry: {}
spaces:
  triangulation: {encoding: flips}
terms:
  regularity: {weight: 1.0, penalty: 1.0, measure: auto}
  volume: {weight: 1.0, penalty: 100.0, target: null, min: null, max: null}
  bounded_tip: {weight: 0.0, penalty: 1.0}
quantities: {}
reward: {name: difference}
agent: {name: anneal, preset: anneal, n_envs: null, acceptance: 0.05, temperature: 0.4}
budget: {seconds: null, evaluations: null, solutions: null, patience: null, total_seconds: null,
  total_evaluations: 60}
seed: 0
threads: 2
keep: 1
up_to_symmetry: false
episode_length: 1000
cache: 1000000
record: []
tensorboard: false
starts: null
