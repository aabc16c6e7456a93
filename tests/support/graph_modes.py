"""Lets a test that is written eagerly call our functions as a TensorFlow 1 program would."""

import contextlib
import functools

import tensorflow as tf

v1 = tf.compat.v1
V2_FEATURES = ("v2_tensorshape", "tensor_equality", "control_flow_v2", "resource_variables")


@contextlib.contextmanager
def building(graph, mode):
    """The mode "v1" turns off what `disable_v2_behavior` does, and restores it afterwards."""
    features = V2_FEATURES if mode == "v1" else ()
    for feature in features:
        getattr(v1, f"disable_{feature}")()
    try:
        with graph.as_default():
            yield
    finally:
        for feature in features:
            getattr(v1, f"enable_{feature}")()


def _map_tensors(function, structure):
    def visit(value):
        return function(value) if isinstance(value, tf.Tensor) else value

    return tf.nest.map_structure(visit, structure, expand_composites=True)


def in_session(function, mode):
    """Wraps `function` to build a new graph and run it. Eager tapes still see its gradient."""

    @functools.wraps(function)
    def call(*positional, **keywords):
        if not tf.executing_eagerly():
            return function(*positional, **keywords)
        graph, logits = tf.Graph(), {}

        def to_graph(tensor):
            constant = tf.constant(tensor.numpy(), tensor.dtype)
            if tensor.dtype.is_floating and tensor.shape.rank == 3:
                logits.update(eager=tensor, constant=constant)
            return constant

        def run(fetches):
            tensors = tf.nest.flatten(fetches, expand_composites=True)
            with v1.Session(graph=graph) as session:
                values = dict(zip(map(id, tensors), session.run(tensors), strict=True))
            return _map_tensors(lambda x: tf.constant(values[id(x)], x.dtype), fetches)

        with building(graph, mode):
            positional, keywords = _map_tensors(to_graph, (positional, keywords))
            outputs = function(*positional, **keywords)
        if not (logits and isinstance(outputs, tf.Tensor)):
            return run(outputs)

        def backward(upstream):
            with building(graph, mode):
                (gradient,) = tf.gradients(outputs, logits["constant"], to_graph(upstream))
            return run(gradient)

        return tf.custom_gradient(lambda _: (run(outputs), backward))(logits["eager"])

    return call
