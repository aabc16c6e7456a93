"""A tiny speech model of random weights in the hub's layout, and recordings for it."""

import json
import string
from fractions import Fraction
from pathlib import Path

import numpy as np

TOKENS = ["<pad>", "|", *string.ascii_uppercase]
RATE = 16_000


def write_model(last_stride=2, sureness=1000, **options):
    """Without attention, its context is short."""
    import torch
    import transformers

    config = transformers.Wav2Vec2Config(
        vocab_size=len(TOKENS),
        feat_extract_norm="layer",
        hidden_size=16,
        num_attention_heads=2,
        conv_dim=[8] * 7,
        conv_stride=[5, 2, 2, 2, 2, 2, last_stride],
        num_conv_pos_embeddings=16,
        **{"num_hidden_layers": 0, **options},
    )
    network = transformers.Wav2Vec2ForCTC(config)
    # Each release of transformers would draw other weights.
    rng = np.random.default_rng(0)
    for name, weight in sorted(network.named_parameters()):
        if weight.ndim > 1:
            spread = 0.02 if "lm_head" in name else weight[0].numel() ** -0.5
            weight.data[:] = torch.from_numpy(rng.normal(0, spread, weight.shape))
        elif "norm.weight" not in name:
            weight.data[:] = 0
    network.lm_head.bias.data[:2] = 0.15  # This makes blanks and word ends common.
    network.lm_head.weight.data *= sureness
    network.lm_head.bias.data *= sureness
    network.bfloat16().save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained("model")
    Path("model/vocab.json").write_text(json.dumps({x: i for i, x in enumerate(TOKENS)}))
    return network


def write_media(name, samples, codec, rate=RATE, delay=0):
    """With a delay, the sound starts that many seconds after a picture."""
    import av

    with av.open(name, "w") as container:
        video = delay and container.add_stream("mpeg4", 1, width=16, height=16)
        sound = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32([samples]), "flt", "mono")
        frame.rate, frame.pts, frame.time_base = rate, delay * rate, Fraction(1, rate)
        if video:
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        container.mux(sound.encode(frame) + sound.encode())
