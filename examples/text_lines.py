"""Renders random lines of text as images, for the recogniser examples."""

import functools
import string
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw, ImageFont

HEIGHT = 24
# Batches are padded to a multiple of this, so that XLA sees few distinct widths.
WIDTH_STEP = 64
CHARACTERS = " " + string.ascii_lowercase + string.digits
WORDS = """
a about after all and apple back been big blue book box but call can coffee day dog door each
extra far few five fox from fuzzy give good green happy have hello how in jazz job jump just keep
king know lazy letter little look make many mix moon more need new of off old open over page
quick quiet read river room say see seven six small speech street table text the three time to
tree under up very view wall was week will with word year yellow you zero zone zoo
""".split()  # noqa: SIM905


class Lines(NamedTuple):
    images: npt.NDArray[np.float32]  # [B, HEIGHT, width, 1]; ink is 1, and padding 0.
    widths: npt.NDArray[np.int32]
    texts: list[str]


def random_text(rng: np.random.Generator) -> str:
    """Words, numbers and made-up words, so that a model has to read and cannot guess."""

    def word() -> str:
        kind = rng.random()
        if kind < 0.6:
            return WORDS[rng.integers(len(WORDS))]
        symbols = string.digits if kind < 0.8 else string.ascii_lowercase
        return "".join(rng.choice(list(symbols), rng.integers(2, 6)))

    return " ".join(word() for _ in range(rng.integers(1, 5)))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def render(text: str, rng: np.random.Generator) -> npt.NDArray[np.float32]:
    font = _font(int(rng.integers(14, 19)))
    image = Image.new("L", (int(font.getlength(text)) + 12, HEIGHT))
    corner = rng.uniform(2, 8), rng.uniform(-1, 2)
    ImageDraw.Draw(image).text(corner, text, fill=int(rng.integers(150, 256)), font=font)
    pixels = np.asarray(image, np.float32) / 255
    return pixels + 0.08 * rng.standard_normal(pixels.shape, np.float32)


def make_batches(count: int, batch_size: int, seed: int) -> list[Lines]:
    """Lines of similar width share a batch, which saves work on padding."""
    rng = np.random.default_rng(seed)
    texts = [random_text(rng) for _ in range(count * batch_size)]
    lines = sorted(((render(text, rng), text) for text in texts), key=lambda line: line[0].size)
    batches = []
    for start in rng.permutation(count) * batch_size:
        chosen = lines[start : start + batch_size]
        widths = np.array([image.shape[1] for image, _ in chosen], np.int32)
        padded_width = -(-widths.max() // WIDTH_STEP) * WIDTH_STEP
        images = np.zeros((batch_size, HEIGHT, padded_width, 1), np.float32)
        for row, (image, _) in enumerate(chosen):
            images[row, :, : widths[row], 0] = image
        batches.append(Lines(images, widths, [text for _, text in chosen]))
    return batches
