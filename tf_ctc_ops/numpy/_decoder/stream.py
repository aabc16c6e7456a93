"""A search that takes one utterance's frames in chunks."""

import ctypes
from typing import TYPE_CHECKING, Any

from tf_ctc_ops._base import arrays, native
from tf_ctc_ops.numpy import _results
from tf_ctc_ops.numpy._results import Transcript

if TYPE_CHECKING:
    from tf_ctc_ops.numpy._decoder.decoder import Decoder


class Stream:
    """Any chunking gives exactly the result of one call. Make one with `Decoder.stream`.

    Settings given to `stream` or `step` hold from then on.
    """

    def __init__(self, decoder: "Decoder", _saved: bytes = b"", /, **settings: Any) -> None:
        self._decoder = decoder
        self._engine = decoder._engine().for_one(**settings)
        self._handle = native.library().tf_ctc_stream_open(_saved, len(_saved))

    def step(self, chunk: Any, **settings: Any) -> None:
        """Takes in `[T, C]` logits. If this raises an error, the stream is as it was."""
        rows, _ = arrays.as_rows("chunk", chunk)
        if len(rows) != 1:
            raise ValueError(f"a stream takes [T, C] chunks, but this is a batch of {len(rows)}")
        engine = self._engine.for_one(**settings)
        step = native.library().tf_ctc_stream_step
        native.call_stoppably(
            self._decoder._work(rows), step, self._handle, engine.handle, arrays.Frames(rows)
        )
        self._engine = engine

    def _read(self, result: native.Handle, paths: int) -> Transcript:
        return _results.read_transcripts(result, 1, paths, self._decoder.vocabulary)[0]

    def commit(self, force: bool = False) -> Transcript:
        """Takes out the whole words on which all hypotheses agree, so that the stream stays small.

        With `force`, the best hypothesis is taken out whole, and the sentence ends.
        """
        return self._read(
            native.library().tf_ctc_stream_commit(self._handle, self._engine.handle, bool(force)), 1
        )

    def result(self, final: bool = True, **settings: Any) -> Transcript:
        """The text since the last commit. With `final=False`, its last word and sentence may go on.

        Settings given here hold for this result alone.
        """
        engine = self._engine.for_one(**settings)
        result = native.library().tf_ctc_stream_result(self._handle, engine.handle, bool(final))
        return self._read(result, self._decoder._search.top_paths)

    def __getstate__(self) -> dict[str, Any]:
        saved = ctypes.create_string_buffer(0)
        while (size := native.library().tf_ctc_stream_save(self._handle, saved, len(saved))) != len(
            saved
        ):
            saved = ctypes.create_string_buffer(size)
        *_, weights, hotwords, pattern = self._engine
        changed = {name: x for name, x in weights.items() if x != self._decoder.weights[name]}
        return {
            "decoder": self._decoder,
            "saved": saved.raw,
            "weights": changed,
            "hotwords": hotwords,
            "pattern": pattern,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Stream.__init__(
            self, state["decoder"], state["saved"], pattern=state["pattern"], **state["weights"]
        )
        if state["hotwords"] is not None:
            self._engine = self._engine.with_hotwords(state["hotwords"])
