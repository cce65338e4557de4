# `???` means "not set": the search's default then decides.
defaults:
  - hydra_defaults
  - _self_
  - polytope: delta2
  - reward: difference
  - default_agent: dqn  # a search may override this, but not `agent`, which comes after it
  - search: triangulations
  - agent: ${default_agent}
  - override hydra/job_logging: none

polytope: {}
geometry: {}  # geometry.file gives a threefold in place of the polytope
spaces: {}
terms: {}
quantities: {}
record: []  # more quantities to store with each solution
starts: null  # a run or an exported file, whose states the search begins from

# Per polytope; the first limit reached stops the search. Any that is set replaces all defaults.
budget:
  seconds: ???
  evaluations: ???
  solutions: ???
  patience: ???  # episodes with nothing new
  # For all polytopes together; most of it goes to the promising ones.
  total_seconds: ???
  total_evaluations: ???

seed: 0
threads: 1
keep: 100  # with an objective, the number of best solutions to keep; null keeps all
up_to_symmetry: false
tensorboard: false

# Set by the search.
episode_length: 1000
cache: 0  # states whose scores are remembered, so that a second visit is free
default_budget: {seconds: 60}
tuning: {}  # agent -> settings that suit this search

hydra:
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${hydra.job.num}
  output_subdir: null
  job:
    name: cyquest
    chdir: false
