"""The Calabi-Yau threefold of a class: intersection numbers, Kähler cone, and volumes."""

from .geometry import ComponentVolumes, Threefold
from .intersections import Volumes
from .points import (
    bounded_tip,
    kahler_form,
    kahler_parameters,
    kahler_point_kind,
    least_volume,
    least_volume_found,
    raw_tip_heights,
    tip,
    tip_heights,
)
from .quantities import (
    basis,
    component_chern_numbers,
    component_intersections,
    component_points,
    curves,
    intersection_numbers,
    kahler_rays,
    kahler_walls,
    second_chern_class,
    threefold,
    triple_intersections,
)
from .rays import extremal_rays
from .terms import volume
from .volumes import (
    component_volumes,
    curve_volumes,
    divisor_volumes,
    kahler_metric,
    kahler_volumes,
)
from .walls import Walls

__all__ = [
    "ComponentVolumes",
    "Threefold",
    "Volumes",
    "Walls",
    "basis",
    "bounded_tip",
    "component_chern_numbers",
    "component_intersections",
    "component_points",
    "component_volumes",
    "curve_volumes",
    "curves",
    "divisor_volumes",
    "extremal_rays",
    "intersection_numbers",
    "kahler_form",
    "kahler_metric",
    "kahler_parameters",
    "kahler_point_kind",
    "kahler_rays",
    "kahler_volumes",
    "kahler_walls",
    "least_volume",
    "least_volume_found",
    "raw_tip_heights",
    "second_chern_class",
    "threefold",
    "tip",
    "tip_heights",
    "triple_intersections",
    "volume",
]
