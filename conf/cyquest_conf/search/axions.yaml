# @package _global_
# The classes whose lightest axion has the largest decay constant.
defaults:
  - /spaces/triangulation
  - /terms/regularity
  - /terms/large_divisors
  - /terms/decay_constant
  - override /polytope: h23
  - _self_

# One flip moves the tip little, so solves start warm.
spaces: {triangulation: {encoding: flips}}
episode_length: 1000
cache: 1_000_000
default_budget: {seconds: 120, evaluations: 20_000}
