"""The output layer that computes its own loss, without holding the logits."""

import math
from typing import Any

import keras
from keras import ops

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.loss import from_features, projection
from tf_ctc_ops._tensorflow.loss.options import LossOptions
from tf_ctc_ops.keras import _backend, _common, _input_kinds, _losses, _mask_frames, _rows


def _log_probs_of(classes: Any, features: Any, kernel: Any, bias: Any) -> Any:
    """This is `projection.log_probs_of` for JAX and PyTorch. A chunk has frames of every row."""
    batch, frames, depth = features.shape
    # Each chunk adds to the whole gradient of the kernel, which a smaller chunk would not repay.
    wanted = max(projection.CHUNK_VALUES // kernel.shape[1], depth)
    size = max(min(wanted // max(batch, 1), frames), 1)
    count = max(-(-frames // size), 1)
    kernel, bias = ops.cast(kernel, features.dtype), ops.cast(bias, features.dtype)

    def project(chunk: Any) -> Any:
        logits = _input_kinds.widened(ops.matmul(chunk, kernel) + bias)
        own = ops.take_along_axis(logits, classes[:, None], axis=2)
        return own - ops.logsumexp(logits, 2, keepdims=True)

    padded = ops.pad(features, [[0, 0], [0, count * size - frames], [0, 0]])
    chunks = ops.moveaxis(ops.reshape(padded, (batch, count, size, depth)), 1, 0)
    log_probs = ops.moveaxis(_backend.map_recomputed(project, chunks), 0, 1)
    return ops.reshape(log_probs, (batch, count * size, classes.shape[1]))[:, :frames]


def _losses_and_counts(
    labels: Any, features: Any, kernel: Any, bias: Any, real: Any, blank: int, options: LossOptions
) -> tuple[Any, Any]:
    """TensorFlow has `ctc_loss_from_features`, whose steps the other back ends follow here."""
    if _backend.IS_TENSORFLOW:
        labels = _backend.as_integers("labels", labels)
        return from_features.losses_and_counts(
            labels, features, kernel, bias, None, real, blank, options
        )
    batch, class_count = len(features), kernel.shape[1]
    kind = {"input_kind": "log_probs", "backend": "auto"}
    verdicts, labels, _ = _backend.row_losses(
        labels,
        ops.zeros((batch, 0, class_count), "float32"),
        None,
        ops.zeros(batch, "int32"),
        blank_index=blank,
        options=LossOptions("zero"),
        **kind,
    )
    counts, is_new = (
        _rows.label_count(labels, blank % class_count),
        labels != _rows.shift(labels, -1),
    )
    classes = ops.clip(_rows.compact(labels, is_new), 0, class_count - 1)
    classes = ops.pad(classes, [[0, 0], [1, 0]], constant_values=blank % class_count)
    log_probs = _log_probs_of(classes, ops.where(real[..., None], features, 0), kernel, bias)
    log_probs = ops.where(real[..., None], log_probs, _common.certain_blank(log_probs, 0, False))
    places = ops.maximum(ops.cumsum(ops.cast(is_new, "int32"), axis=1), 1)
    losses, *_ = _backend.row_losses(
        places, log_probs, counts, _rows.end_of(real), blank_index=0, options=options, **kind
    )
    return losses + verdicts, counts


@_common.serializable
class CTCHead(_common.Layer):
    """A dense output layer for large vocabularies, which trains without holding its logits.

    With labels, it adds the batch's mean loss to the model, and returns each row's loss. Without
    them, it returns `[B, T, classes]` logits, whose padding is as after `MaskFrames`.

    Args:
        classes: how many there are, counting the blank.
        blank_index, on_infeasible, norm_by_label_length: as for `CTCLoss`.
        use_bias, kernel_initializer, bias_initializer: as for `keras.layers.Dense`, whose weights
            fit this layer.

    Call arguments:
        features: `[B, T, D]`.
        labels: as `CTCLoss`'s `y_true`.
        lengths: `[B]` or `[B, 1]` real frames; not needed with a Keras mask.
        sample_weight: `[B]` weights for the added loss.
    """

    def __init__(
        self,
        classes: int,
        blank_index: int = 0,
        *,
        on_infeasible: str = "inf",
        norm_by_label_length: bool = False,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._classes = checks.as_int("classes", classes)
        if self._classes < 1:
            raise ValueError(f"classes must be at least 1, not {classes}")
        self._blank_index = checks.as_blank_index(blank_index, self._classes)
        self._on_infeasible, self._options = on_infeasible, _losses.loss_options(on_infeasible)
        self._norm_by_label_length, self._use_bias = norm_by_label_length, use_bias
        self._kernel_initializer = keras.initializers.get(kernel_initializer)
        self._bias_initializer = keras.initializers.get(bias_initializer)

    def build(self, features_shape: Any) -> None:
        if len(features_shape) != 3:
            raise ValueError(f"features must have rank 3, but has shape {features_shape}")
        # Their casts happen a block at a time, so that gradients add up in the weights' dtype.
        self.kernel = self.add_weight(
            (features_shape[2], self._classes),
            self._kernel_initializer,
            autocast=False,
            name="kernel",
        )
        self.bias = None
        if self._use_bias:
            self.bias = self.add_weight(
                (self._classes,), self._bias_initializer, autocast=False, name="bias"
            )

    def call(
        self, features: Any, labels: Any = None, lengths: Any = None, sample_weight: Any = None
    ) -> Any:
        mask = _common.mask_of(features)
        features = ops.cast(_common.as_frames("features", features), self.compute_dtype)
        kernel = ops.convert_to_tensor(self.kernel)
        bias = ops.zeros_like(kernel[0]) if self.bias is None else ops.convert_to_tensor(self.bias)
        real, good = ops.ones_like(features[..., 0], "bool") if mask is None else mask, None
        if lengths is not None:
            real, good = _common.real_frames(features, _common.as_lengths("lengths", lengths))
        if labels is None:
            logits = ops.matmul(features, ops.cast(kernel, features.dtype))
            logits += ops.cast(bias, features.dtype)
            if mask is None and lengths is None:
                return logits
            return _mask_frames.overwrite_padding(logits, real, good, self._blank_index, "logits")
        losses, counts = _losses_and_counts(
            labels, features, kernel, bias, real, self._blank_index, self._options
        )
        if good is not None:
            losses = ops.where(good, losses, math.nan)
        if self._norm_by_label_length:
            losses = losses / ops.cast(ops.maximum(counts, 1), losses.dtype)
        self.add_loss(_common.weighted_mean(losses, sample_weight))
        return losses

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """The mask is used up here."""

    def compute_output_spec(
        self, features: Any, labels: Any = None, lengths: Any = None, sample_weight: Any = None
    ) -> keras.KerasTensor:
        if labels is None:
            return keras.KerasTensor((*features.shape[:2], self._classes), self.compute_dtype)
        is_wide = self.compute_dtype == "float64"
        return keras.KerasTensor(features.shape[:1], "float64" if is_wide else "float32")

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "classes": self._classes,
            "blank_index": self._blank_index,
            "on_infeasible": self._on_infeasible,
            "norm_by_label_length": self._norm_by_label_length,
            "use_bias": self._use_bias,
            "kernel_initializer": keras.initializers.serialize(self._kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self._bias_initializer),
        }
