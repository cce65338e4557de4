# @package _global_
# The classes with the largest volume at the tip of the stretched Kähler cone.
defaults:
  - /spaces/triangulation
  - /terms/regularity
  - /terms/volume
  - override /polytope: h23
  - _self_

# One flip moves the tip little, so solves start warm and its effect can be forecast.
spaces: {triangulation: {encoding: flips}}
episode_length: 1000
cache: 1_000_000
default_budget: {seconds: 120, evaluations: 20_000}
