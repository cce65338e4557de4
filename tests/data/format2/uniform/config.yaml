search: triangulations
polytope: {name: delta1, file: null, vertices: null, index: null, dual: null, shard: null}
geometry: {}
spaces:
  triangulation: {encoding: auto}
terms:
  regularity: {weight: 1.0, penalty: 1.0, measure: auto}
quantities: {}
reward: {name: difference}
agent: {name: uniform, preset: uniform, method: auto, chains: 64, max_burn_in: 64}
budget: {seconds: null, evaluations: null, solutions: 5, patience: null, total_seconds: null,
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
