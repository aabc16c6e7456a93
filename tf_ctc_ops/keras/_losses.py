"""The CTC loss for `compile`, and as a layer."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import keras
from keras import ops

from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.loss.options import LossOptions
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _common, _input_kinds, _rows
from tf_ctc_ops.numpy._vocabulary.vocabulary import check_classes


def loss_options(
    on_infeasible: str, norm_by_times: bool = False, delay_penalty: float = 0.0
) -> LossOptions:
    """In Keras, `"inf"` and `"zero"` also warn, since `fit` shows no single row's loss."""
    options = LossOptions.checked(on_infeasible, norm_by_times, delay_penalty)
    warning = {"inf": "warn_inf", "zero": "warn"}
    return options._replace(on_infeasible=warning.get(on_infeasible, on_infeasible))


@dataclasses.dataclass(frozen=True)
class _RowLosses:
    """The options of both classes, and the `[B]` losses that they give."""

    blank_index: int
    on_infeasible: str
    input_kind: str
    norm_by_label_length: bool
    norm_by_times: bool
    backend: str
    delay_penalty: float
    # It only checks the number of classes, so a configuration leaves it out.
    vocabulary: Vocabulary | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "_RowLosses":
        """Checks the options among a constructor's `arguments`."""
        given = cls(**{field.name: arguments[field.name] for field in dataclasses.fields(cls)})
        _input_kinds.checked(given.input_kind)
        checks.check_choice("backend", given.backend, backends.BACKENDS)
        vocabulary = _common.as_vocabulary(given.vocabulary)
        return dataclasses.replace(
            given,
            vocabulary=vocabulary,
            blank_index=_common.blank_of(vocabulary, given.blank_index),
            delay_penalty=given._loss_options().delay_penalty,
        )

    def config(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "vocabulary"}

    def _loss_options(self) -> LossOptions:
        return loss_options(self.on_infeasible, self.norm_by_times, self.delay_penalty)

    def __call__(
        self,
        labels: Any,
        logits: Any,
        dtype: str,
        label_length: Any = None,
        logit_length: Any = None,
    ) -> Any:
        logits, logit_length = _common.read_frames(
            logits, logit_length, self.blank_index, self.input_kind
        )
        check_classes(self.vocabulary, _common.static_size(logits, 2))
        # A half type has too few digits for a loss.
        logits = ops.cast(logits, "float64" if dtype == "float64" else "float32")
        if self.norm_by_times or self.delay_penalty:
            # These options depend on the number of frames, so leave out what MaskFrames padded.
            real = _rows.within(logits, logit_length)
            is_probs = _input_kinds.holds_probabilities(logits, real, self.input_kind)
            blank = _common.certain_blank(logits, self.blank_index, is_probs)
            is_used = real & ops.any(ops.not_equal(logits, blank), -1)
            padding = _rows.count(real) - _rows.end_of(is_used)
            logit_length = logit_length - ops.cast(padding, logit_length.dtype)
        if label_length is not None:
            label_length = _common.as_lengths("label_length", label_length)
        input_kind = self.input_kind
        if input_kind == "auto" and _backend.IS_TENSORFLOW and backends.is_portable(self.backend):
            with _common.require_batch_size("logit_length", logit_length, logits):
                real = _rows.within(logits, logit_length)
            is_probs = _input_kinds.holds_probabilities(logits, real, input_kind)
            logits, input_kind = _input_kinds.as_logits(logits, real, is_probs), "logits"
        losses, labels, counts = _backend.row_losses(
            labels,
            logits,
            label_length,
            logit_length,
            blank_index=self.blank_index,
            input_kind=input_kind,
            backend=self.backend,
            options=self._loss_options(),
        )
        if not self.norm_by_label_length:
            return losses
        if counts is None:
            blank = _common.blank_class(logits, self.blank_index)
            counts = _rows.label_count(_common.with_rank(labels, 2), blank)
        return losses / ops.cast(ops.maximum(counts, 1), losses.dtype)


class _Reduction(keras.losses.Loss):
    """Keras's own weighting and reduction, for losses that are already computed."""

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return y_pred


@_common.serializable
class CTCLoss(keras.losses.Loss):
    """The CTC loss, in place of `keras.losses.CTC`. It is float32 under any mixed policy.

    `y_true` is `[B, L]`: ragged, sparse, or dense and padded with the blank or a negative number.
    `y_pred` is `[B, T, C]`. End the model in `MaskFrames`, or let a Keras mask reach the loss,
    to keep padded frames out.

    Args:
        blank_index: the vocabulary's, or else 0. Negative values count from the end.
        vocabulary: gives the blank.
        on_infeasible: what a row without an alignment costs: `"inf"` or `"zero"`, both with a
            gradient of 0 and a warning the first time; or `"error"`.
        input_kind: `"logits"`, `"log_probs"` or `"probs"`. `"auto"` takes a row for probabilities
            if its frames are non-negative and sum to 1, and otherwise for logits.
        norm_by_label_length: divides each row's loss by its label count, as PyTorch's mean does.
        norm_by_times: divides each row's gradient by its frames, without those of `MaskFrames`.
        delay_penalty: as for `tf_ctc_ops.ctc_loss`, also without the frames of `MaskFrames`.
        backend: as for `tf_ctc_ops.ctc_loss`. JAX and PyTorch always use this package's kernels.
        reduction, name, dtype: as for any Keras loss.
    """

    def __init__(
        self,
        blank_index: int | None = None,
        *,
        vocabulary: Vocabulary | None = None,
        on_infeasible: str = "inf",
        input_kind: str = "auto",
        norm_by_label_length: bool = False,
        norm_by_times: bool = False,
        delay_penalty: float = 0.0,
        backend: str = "auto",
        reduction: str | None = "sum_over_batch_size",
        name: str = "ctc_loss",
        dtype: Any = None,
    ) -> None:
        wide = dtype is not None and keras.dtype_policies.get(dtype).compute_dtype == "float64"
        wide |= dtype is None and keras.config.floatx() == "float64"
        super().__init__(name=name, reduction=reduction, dtype="float64" if wide else "float32")
        self._row_losses = _RowLosses.of(locals())

    @checks.entry_point
    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        # The base class would cast the labels, and multiply the losses by the frames' mask.
        losses = self.call(y_true, y_pred)
        if sample_weight is not None:
            sample_weight = _common.row_weights(sample_weight, self.dtype) * ops.ones_like(losses)
            losses = _common.without_unweighted_infinities(losses, sample_weight)
        return _Reduction(self.name, self.reduction, self.dtype)(losses, losses, sample_weight)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self._row_losses(y_true, y_pred, self.dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._row_losses.config(), "dtype": self.dtype}


@_common.serializable
class CTCLossLayer(_common.Layer):
    """Adds the batch's mean CTC loss to a model, and returns the logits.

    The options are those of `CTCLoss`.

    Call arguments:
        labels: as `CTCLoss`'s `y_true`.
        logits: `[B, T, C]`.
        label_length, logit_length: `[B]` or `[B, 1]`, if the padding does not show them.
        sample_weight: `[B]`. Keras passes the weights given to `fit` to no layer.
    """

    def __init__(
        self,
        blank_index: int | None = None,
        *,
        vocabulary: Vocabulary | None = None,
        on_infeasible: str = "inf",
        input_kind: str = "auto",
        norm_by_label_length: bool = False,
        norm_by_times: bool = False,
        delay_penalty: float = 0.0,
        backend: str = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._row_losses = _RowLosses.of(locals())

    def call(
        self,
        labels: Any,
        logits: Any,
        label_length: Any = None,
        logit_length: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        losses = self._row_losses(labels, logits, self.compute_dtype, label_length, logit_length)
        self.add_loss(_common.weighted_mean(losses, sample_weight))
        return logits

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """Leaves the logits their own mask, where Keras would give them that of the labels."""

    def compute_output_spec(
        self, labels: Any, logits: Any, *args: Any, **kwargs: Any
    ) -> keras.KerasTensor:
        return keras.KerasTensor(logits.shape, logits.dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._row_losses.config()}
