"""Trains under the strategy named on the command line, and prints the results as JSON."""

import json
import sys

import tensorflow as tf

NAME = sys.argv[1]
if NAME == "mirrored":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    STRATEGY = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
elif NAME == "workers":
    STRATEGY = tf.distribute.MultiWorkerMirroredStrategy()
else:
    STRATEGY = tf.distribute.get_strategy()
    tf.config.run_functions_eagerly(True)  # These results are the reference, and need no graphs.

# A strategy has to exist before any op runs.
import keras  # noqa: E402
import keras_models as models  # noqa: E402

import tf_ctc_ops as ctc  # noqa: E402

ROWS = 6
BATCH = models.make_batch(0, ROWS)


def fit():
    with STRATEGY.scope():
        model = models.compiled(models.functional())
    logs = model.fit(*BATCH, batch_size=ROWS, shuffle=False, verbose=0).history
    return [*model.get_weights()[0].ravel().tolist(), *(values[0] for values in logs.values())]


def fit_loss_layer():
    with STRATEGY.scope():
        inner, labels = models.functional(), keras.Input((None,))
        model = keras.Model([*inner.input, labels], ctc.keras.CTCLossLayer()(labels, inner.output))
        model.compile(keras.optimizers.SGD(0.1))
    model.fit([*BATCH[0], BATCH[1]], batch_size=ROWS, shuffle=False, verbose=0)
    return model.get_weights()[0].ravel().tolist()


def fit_head():
    with STRATEGY.scope():
        inputs = [keras.Input(shape) for shape in ((None, models.FEATURES), (None,), ())]
        head = ctc.keras.CTCHead(4, kernel_initializer=keras.initializers.RandomNormal(seed=0))
        model = keras.Model(inputs, head(*inputs))
        model.compile(keras.optimizers.SGD(0.1))
    (features, lengths), labels = BATCH
    model.fit([features, labels, lengths], batch_size=ROWS, shuffle=False, verbose=0)
    return model.get_weights()[0].ravel().tolist()


def custom_loop(first_shard):
    with STRATEGY.scope():
        model = models.functional()
        metrics = [ctc.keras.CharacterErrorRate(), ctc.keras.WordErrorRate(models.VOCABULARY)]

    def shard(context):
        rows = [slice(first_shard), slice(first_shard, None)][context.replica_id_in_sync_group]
        rows = rows if context.num_replicas_in_sync > 1 else slice(None)
        return tf.nest.map_structure(lambda x: tf.constant(x[rows]), BATCH)

    def step(inputs, labels):
        with tf.GradientTape() as tape:
            logits = model(inputs)
            losses = ctc.keras.CTCLoss(reduction=None)(labels, logits)
            loss = tf.nn.compute_average_loss(losses, global_batch_size=ROWS)
        for metric in metrics:
            metric.update_state(labels, logits)
        return loss, tape.gradient(loss, model.trainable_weights[0].value)

    @tf.function
    def run(shards):
        return [STRATEGY.reduce("sum", x, None) for x in STRATEGY.run(step, shards)]

    loss, gradient = run(STRATEGY.experimental_distribute_values_from_function(shard))
    return [float(loss), *gradient.numpy().ravel().tolist(), *(float(m.result()) for m in metrics)]


results = {f"loop with {rows} rows first": custom_loop(rows) for rows in (3, 1, 0)}
if NAME != "workers":  # Keras 3's fit does not support MultiWorkerMirroredStrategy.
    results |= {"fit": fit(), "fit with a loss layer": fit_loss_layer(), "head": fit_head()}
print(json.dumps(results))
