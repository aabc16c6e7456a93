"""Teaches JAX that a function treats each row of a batch on its own."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AxisType, NamedSharding, PartitionSpec

Function = Callable[..., Sequence[jax.Array]]


def _varying_axes(array: jax.Array) -> frozenset[str]:
    """The mesh's axes along which an array differs, inside `shard_map`. JAX 0.10 renamed this."""
    kind = jax.typeof(array)
    return kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma


def _as_varying(array: jax.Array, axes: frozenset[str]) -> jax.Array:
    if not (missing := tuple(axes - _varying_axes(array))):
        return array
    if hasattr(jax.lax, "pcast"):  # Early releases have only its predecessor.
        return jax.lax.pcast(array, missing, to="varying")
    return jax.lax.pvary(array, missing)


def varying_with_inputs(function: Function) -> Function:
    """Inside `shard_map`, JAX must be told that a kernel's results differ between devices."""

    def call(*arrays: jax.Array) -> list[jax.Array]:
        axes = frozenset().union(*map(_varying_axes, arrays))
        return [_as_varying(result, axes) for result in function(*arrays)]

    return call


def _partitioned(function: Function) -> Function:
    """Lets the compiler run `function` on each device's own rows."""

    def sharding_rule(_mesh: Any, operands: Sequence[Any], results: Sequence[Any]) -> str:
        """The arrays share only their rows. `partition` gathers any other axis that is divided."""
        numbers = itertools.count()

        def axes(array: Any) -> str:
            return " ".join(["rows", *(f"axis{next(numbers)}" for _ in array.shape[1:])])

        return " -> ".join(", ".join(map(axes, arrays)) for arrays in (operands, results))

    def partition(mesh: Any, operands: Sequence[Any], results: Any) -> Any:
        by_rows = NamedSharding(mesh, PartitionSpec(*operands[0].sharding.spec[:1]))
        return mesh, function, jax.tree.map(lambda _: by_rows, results), (by_rows,) * len(operands)

    wrapped = custom_partitioning(function)
    wrapped.def_partition(partition, sharding_rule=sharding_rule)

    def call(*arrays: jax.Array) -> Sequence[jax.Array]:
        sharding = jax.typeof(arrays[0]).sharding
        kinds = set(sharding.mesh.axis_types)
        if kinds == {AxisType.Manual}:
            return function(*arrays)
        if kinds != {AxisType.Explicit}:
            return wrapped(*arrays)
        rows = PartitionSpec(sharding.spec[0])
        arrays = jax.sharding.reshard(arrays, NamedSharding(sharding.mesh, rows))
        return jax.shard_map(function, mesh=sharding.mesh, in_specs=rows, out_specs=rows)(*arrays)

    return call


def sharded_like(model: jax.Array, array: jax.Array) -> jax.Array:
    """With explicit sharding, a gradient must be divided over the devices as its input is."""
    sharding = jax.typeof(model).sharding
    return (
        array if jax.typeof(array).sharding == sharding else jax.sharding.reshard(array, sharding)
    )


def row_wise(function: Function) -> Function:
    """All arguments and results have the batch first. Under `vmap` it just becomes larger."""
    batched = jax.custom_batching.custom_vmap(_partitioned(function))

    @batched.def_vmap
    def as_one_batch(size: int, is_mapped: Sequence[bool], *arrays: jax.Array) -> Any:
        stacks = [
            x if mapped else jnp.broadcast_to(x, (size, *x.shape))
            for x, mapped in zip(arrays, is_mapped, strict=True)
        ]
        rows = stacks[0].shape[1]
        results = batched(*(x.reshape(size * rows, *x.shape[2:]) for x in stacks))
        return [x.reshape(size, rows, *x.shape[1:]) for x in results], [True] * len(results)

    return batched
