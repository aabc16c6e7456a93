"""Writes what the C program and the web page need: a recogniser, its decoder and a picture.

The recogniser is PaddleOCR's (Apache-2.0), from `pip install rapidocr onnxruntime`.
"""

import argparse
import re
import shutil
from pathlib import Path

import onnxruntime
import rapidocr
from PIL import Image, ImageDraw, ImageFont

from tf_ctc_ops.numpy import Decoder, LanguageModel, Vocabulary

HEIGHT = 48  # The recogniser takes lines of this many pixels.


def faint_line(text: str) -> Image.Image:
    font = ImageFont.load_default(7)
    small = Image.new("L", (int(font.getlength(text)) + 8, 12), "white")
    ImageDraw.Draw(small).text((4, 1), text, "black", font)
    return small.resize((small.width * HEIGHT // small.height, HEIGHT), Image.Resampling.BICUBIC)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpus", type=Path, nargs="+", help="the default is this project's docs")
    parser.add_argument("--line", default="a little model will still list all its likely labels")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    recogniser = max(Path(rapidocr.__file__).parent.glob("models/*rec*.onnx"))
    shutil.copyfile(recogniser, options.folder / "recogniser.onnx")
    listed = onnxruntime.InferenceSession(recogniser).get_modelmeta().custom_metadata_map
    tokens = [*listed["character"].strip("\n").split("\n"), " "]
    vocabulary = Vocabulary(tokens, add_blank=True)

    paths = options.corpus or sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
    sentences = re.split(r"(?<=\.)\s|\n\n", "\n\n".join(path.read_text("utf-8") for path in paths))
    model = LanguageModel.from_text([" ".join(x.split()) for x in sentences])
    Decoder(vocabulary, language_model=model).save(options.folder / "decoder.ctc")
    for name in "line.png", "line.pgm":
        faint_line(options.line).save(options.folder / name)


if __name__ == "__main__":
    main()
