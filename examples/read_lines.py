"""Reads unseen lines with the SavedModel that ocr_keras.py exports, and draws some of them."""

import argparse
from pathlib import Path

import numpy as np
import tensorflow as tf
import text_lines
from PIL import Image, ImageDraw, ImageFont

import tf_ctc_ops  # noqa: F401  (registers the ops that the model uses)

LINES = 300
SHOWN = range(10, LINES, 25)


def draw(lines: text_lines.Lines, transcripts: list[str], path: Path) -> None:
    pitch, margin = 2 * text_lines.HEIGHT + 8, 8
    column = 2 * int(lines.widths[SHOWN].max()) + 3 * margin
    sheet = Image.new("RGB", (2 * column, pitch * len(SHOWN) + margin), "white")
    for place, row in enumerate(SHOWN):
        ink = lines.images[row, :, : lines.widths[row], 0].clip(0, 1)
        image = Image.fromarray((235 * (1 - ink)).astype(np.uint8).repeat(2, 0).repeat(2, 1))
        top = margin + place * pitch
        sheet.paste(image, (margin, top))
        colour = "darkgreen" if transcripts[row] == lines.texts[row] else "firebrick"
        font = ImageFont.load_default(28)
        ImageDraw.Draw(sheet).text((column, top + 6), transcripts[row], colour, font)
    sheet.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("picture", type=Path, help="the PNG to write")
    options = parser.parse_args()
    (lines,) = text_lines.make_batches(1, LINES, seed=2)
    model = tf.saved_model.load(options.model)
    text = model.serve({"images": lines.images, "widths": lines.widths})["text"]
    transcripts = [line.decode() for line in text.numpy()]

    print(f"{'truth':28}read")
    for row in SHOWN:
        print(f"{lines.texts[row]:28}{transcripts[row]}")
    guess, truth = (tf.strings.bytes_split(x).to_sparse() for x in (transcripts, lines.texts))
    edits = tf.reduce_sum(tf.edit_distance(guess, truth, normalize=False))
    print(f"The exported model: {float(edits) / len(truth.values):.2%} CER on {LINES} unseen lines")
    draw(lines, transcripts, options.picture)
    print(f"Wrote {options.picture}")


if __name__ == "__main__":
    main()
