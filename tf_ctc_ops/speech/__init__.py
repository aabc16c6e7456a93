"""From a recording to logits, with a Hugging Face CTC model. It needs the `subtitles` extra."""

from tf_ctc_ops._base.public_names import publish as _publish
from tf_ctc_ops.speech._model import SpeechModel

__all__ = ["SpeechModel"]

_publish(globals())
