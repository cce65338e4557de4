"""Threefolds that are given by their topology and a Kähler cone, through `geometry.file`."""

from .topology import Topology

__all__ = ["Topology"]
