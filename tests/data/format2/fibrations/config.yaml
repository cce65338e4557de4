search: fibrations
polytope: {name: delta6, file: null, vertices: null, index: null, dual: null, shard: null}
geometry: {}
spaces:
  subspace: {dim: null, moves: replace}
  triangulation: {encoding: auto}
terms:
  reflexivity: {weight: 1.0, penalty: 1.0}
  rank: {weight: 1.0, penalty: 1.0}
  regularity: {weight: 1.0, penalty: 1.0, measure: auto}
  compatibility: {weight: 1.0, penalty: 1.0}
quantities: {}
reward: {name: difference}
agent: {name: genetic, preset: genetic, n_envs: null, population: null, crossover: null,
  stall: 15.0}
budget: {seconds: null, evaluations: null, solutions: 3, patience: null, total_seconds: null,
  total_evaluations: null}
seed: 0
threads: 1
keep: null
up_to_symmetry: false
episode_length: 1000
cache: 0
record: []
tensorboard: false
starts: null
