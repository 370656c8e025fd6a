"""A pinhole camera and ray-box intersection. Ray casting resolves overlapping boxes without depth sorting."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wallcross.engines.interface import FloatArray

PixelRegion = tuple[slice, slice]  # rows and columns of an image
VectorField = NDArray[np.floating]  # shape (3, rows, columns), or (3, 1, 1) if equal at every pixel

_UNIT_CUBE_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_FOCAL_LENGTH = 1.5  # in image widths


class OrientedBox(NamedTuple):
    """A box in world coordinates."""

    centre: FloatArray  # (3,)
    axes: FloatArray  # (3, 3); the columns are the local x, y and z axes
    size: FloatArray  # (3,); side lengths

    def compute_corners(self) -> FloatArray:
        """Return the corners, with shape (8, 3)."""
        corners: FloatArray = self.centre + (_UNIT_CUBE_CORNERS * self.size) @ self.axes.T
        return corners

    def intersect_rays(
        self, origins: VectorField, directions: VectorField
    ) -> tuple[NDArray[np.floating], NDArray[np.int64]]:
        """Intersect rays with the box by the slab method.

        Returns:
            Two arrays of shape (rows, columns): the ray parameter of the entry point, which is infinite for
            a miss, and the local axis of the face that the ray enters.
        """
        centre, size = (vector.astype(np.float32)[:, None, None] for vector in (self.centre, self.size))
        local_origins = _transform_to_local(self.axes, origins - centre)
        local_directions = _transform_to_local(self.axes, directions)
        with np.errstate(divide="ignore", invalid="ignore"):
            midpoints, half_spans = -local_origins / local_directions, size / np.abs(2 * local_directions)
            slab_entries, far = midpoints - half_spans, (midpoints + half_spans).min(axis=0)
            near = slab_entries.max(axis=0)
            return np.where((near < far) & (near > 0), near, np.inf), slab_entries.argmax(axis=0)


def _transform_to_local(axes: FloatArray, vectors: VectorField) -> VectorField:
    """Return the components of `vectors` along the columns of `axes`."""
    # Unlike a matrix product, einsum starts no BLAS threads.
    components: VectorField = np.einsum(
        "ij,i...->j...", axes.astype(np.float32), vectors.astype(np.float32, copy=False)
    )
    return components


def compute_rotation_matrix(quaternion: FloatArray) -> FloatArray:
    """Return the (3, 3) rotation matrix of a unit quaternion (w, x, y, z)."""
    w, x, y, z = quaternion
    skew = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)])
    matrix: FloatArray = np.eye(3) + 2 * w * skew + 2 * skew @ skew
    return matrix


class Camera:
    """A camera at the smallest distance from which all of `framed_points` are visible.

    Args:
        framed_points: Shape (points, 3).
        direction: The viewing direction, with shape (3,).
        width: Image width in pixels.
        height: Image height in pixels.
    """

    def __init__(self, framed_points: FloatArray, direction: ArrayLike, width: int, height: int) -> None:
        forward = np.divide(direction, np.linalg.norm(direction))
        right = np.array([forward[1], -forward[0], 0]) / np.hypot(*forward[:2])
        self._axes = np.array([right, np.cross(forward, right), forward])  # right, down, forward
        self._focal_length = _FOCAL_LENGTH * width
        self._size = np.array([width, height])

        # Move each side plane of the frustum until it touches the points. The camera is at their apex.
        view_points, slopes = framed_points @ self._axes.T, self._size / (2 * self._focal_length)
        low = (view_points[:, :2] + slopes * view_points[:, 2:]).min(axis=0)
        high = (view_points[:, :2] - slopes * view_points[:, 2:]).max(axis=0)
        apex = np.append((low + high) / 2, ((low - high) / (2 * slopes)).min())
        self.position: FloatArray = apex @ self._axes

        view_rays = np.ones((3, height, width), np.float32)
        view_rays[0] = (np.arange(width) + 0.5 - width / 2) / self._focal_length
        view_rays[1] = (np.arange(height)[:, None] + 0.5 - height / 2) / self._focal_length
        self.rays = _transform_to_local(self._axes, view_rays)

    def project_points(self, points: ArrayLike) -> FloatArray:
        """Return the (column, row) pixel coordinates of `points`, which have shape (..., 3)."""
        view_points = np.subtract(points, self.position) @ self._axes.T
        pixels: FloatArray = self._size / 2 + self._focal_length * view_points[..., :2] / view_points[..., 2:]
        return pixels

    def compute_bounding_region(self, points: FloatArray) -> PixelRegion:
        """Return the smallest image region that contains `points`, which have shape (points, 3)."""
        pixels = np.nan_to_num(self.project_points(points)).clip(0, self._size)
        (left, top), (right, bottom) = pixels.min(axis=0).astype(int), pixels.max(axis=0).astype(int) + 1
        return slice(top, bottom), slice(left, right)
