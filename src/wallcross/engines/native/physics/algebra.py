"""Vectors and small matrices, with a SimdFloat for each entry."""

from typing import Any

from wallcross.engines.native.compiler.simd import SimdFloat, SimdStruct, broadcast, jit_inline


class Vec(SimdStruct):
    x: SimdFloat
    y: SimdFloat
    z: SimdFloat


class Matrix(SimdStruct):
    """Three vectors. In a rotation matrix they are the body's axes in world coordinates."""

    x: Vec
    y: Vec
    z: Vec


class Symmetric(SimdStruct):
    xx: SimdFloat
    xy: SimdFloat
    xz: SimdFloat
    yy: SimdFloat
    yz: SimdFloat
    zz: SimdFloat


class LdlFactorization(SimdStruct):
    """A symmetric matrix as L D L', with L unit lower triangular."""

    yx: SimdFloat
    zx: SimdFloat
    zy: SimdFloat
    inverse_diagonal: Vec


@jit_inline
def make_vec(x: float, y: float, z: float) -> Vec:
    return Vec(broadcast(x), broadcast(y), broadcast(z))


@jit_inline
def dot(a: Vec, b: Vec) -> SimdFloat:
    return a.x * b.x + a.y * b.y + a.z * b.z


@jit_inline
def cross(a: Vec, b: Vec) -> Vec:
    return Vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@jit_inline
def multiply_transposed(vectors: Matrix, vector: Vec) -> Vec:
    """Return the three dot products. For a rotation, this maps a world vector to body coordinates."""
    return Vec(dot(vectors.x, vector), dot(vectors.y, vector), dot(vectors.z, vector))


@jit_inline
def multiply_vector(vectors: Matrix, weights: Vec) -> Vec:
    """Return the weighted sum. For a rotation, this maps body coordinates to a world vector."""
    return vectors.x * weights.x + vectors.y * weights.y + vectors.z * weights.z


@jit_inline
def add_outer(matrix: Matrix, a: Vec, b: Vec) -> Matrix:
    """matrix + a b'"""
    return Matrix(matrix.x + b * a.x, matrix.y + b * a.y, matrix.z + b * a.z)


@jit_inline
def add_outer_symmetric(m: Symmetric, a: Vec, b: Vec) -> Symmetric:
    """m + a b', for parallel a and b."""
    return Symmetric(
        m.xx + a.x * b.x,
        m.xy + a.x * b.y,
        m.xz + a.x * b.z,
        m.yy + a.y * b.y,
        m.yz + a.y * b.z,
        m.zz + a.z * b.z,
    )


@jit_inline
def scale_rows(matrix: Matrix, scales: Vec) -> Matrix:
    return Matrix(matrix.x * scales.x, matrix.y * scales.y, matrix.z * scales.z)


@jit_inline
def multiply_at_b(a: Matrix, b: Matrix) -> Matrix:
    """a' b"""
    return Matrix(
        multiply_vector(b, Vec(a.x.x, a.y.x, a.z.x)),
        multiply_vector(b, Vec(a.x.y, a.y.y, a.z.y)),
        multiply_vector(b, Vec(a.x.z, a.y.z, a.z.z)),
    )


@jit_inline
def multiply_at_b_symmetric(a: Matrix, b: Matrix) -> Symmetric:
    """a' b, for parallel rows."""
    x, y, z = multiply_at_b(a, b)
    return Symmetric(x.x, x.y, x.z, y.y, y.z, z.z)


@jit_inline
def make_diagonal(entries: Vec) -> Symmetric:
    zero = broadcast(0.0)
    return Symmetric(entries.x, zero, zero, entries.y, zero, entries.z)


@jit_inline
def add_diagonal(m: Symmetric, entries: Vec) -> Symmetric:
    return Symmetric(m.xx + entries.x, m.xy, m.xz, m.yy + entries.y, m.yz, m.zz + entries.z)


@jit_inline
def factorise(m: Symmetric) -> LdlFactorization:
    """Return the LDL factorization. Cross-multiplying makes the divisions independent of each other."""
    yy, yz, zz = m.xx * m.yy - m.xy * m.xy, m.xx * m.yz - m.xy * m.xz, m.xx * m.zz - m.xz * m.xz
    inverse_x, inverse_y, inverse_z = 1.0 / m.xx, m.xx / yy, m.xx * yy / (yy * zz - yz * yz)
    return LdlFactorization(m.xy * inverse_x, m.xz * inverse_x, yz / yy, Vec(inverse_x, inverse_y, inverse_z))


@jit_inline
def _forward_substitute(factorization: LdlFactorization, rows: Any) -> Any:
    y = rows.y - rows.x * factorization.yx
    return rows.x, y, rows.z - rows.x * factorization.zx - y * factorization.zy


@jit_inline
def forward_substitute(factorization: LdlFactorization, rows: Vec) -> Vec:
    """inverse(L) rows"""
    return Vec(*_forward_substitute(factorization, rows))


@jit_inline
def forward_substitute_matrix(factorization: LdlFactorization, rows: Matrix) -> Matrix:
    return Matrix(*_forward_substitute(factorization, rows))


@jit_inline
def back_substitute(factorization: LdlFactorization, rows: Vec) -> Vec:
    """inverse(D L') rows"""
    z = rows.z * factorization.inverse_diagonal.z
    y = rows.y * factorization.inverse_diagonal.y - z * factorization.zy
    return Vec(rows.x * factorization.inverse_diagonal.x - z * factorization.zx - y * factorization.yx, y, z)
