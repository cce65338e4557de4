# @package _global_
# A class and a stable, anomaly-free sum of five line bundles on its threefold.
defaults:
  - /spaces/triangulation
  - /spaces/bundle
  - /terms/regularity
  - /terms/gut
  - /terms/anomaly
  - /terms/slope
  - /terms/structure_group
  - /terms/stability
  - override /polytope: delta3
  - _self_

terms:
  regularity: {weight: 0.25}
  gut: {weight: 0.25}
  anomaly: {weight: 0.25}
  slope: {weight: 0.25}
  structure_group: {weight: 0}
episode_length: 1000
default_budget: {seconds: 60, solutions: 100}
tuning:
  dqn: {onward: true, temperature: 0.05, epsilon_end: 0.02}
