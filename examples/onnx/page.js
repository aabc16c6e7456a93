// Reads a picture with onnxruntime-web. docs/c-and-javascript.md has the commands that serve it.

import { InferenceSession, Tensor } from "onnxruntime-web";
import { Decoder } from "tf-ctc-ops";

const [canvas, chooser, status] = ["canvas", "input", "#status"].map((x) => document.querySelector(x));
const WIDEST = 6400;

async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name} is missing; run prepare.py`);
  return response;
}

/** The recogniser takes blue, green and red planes, from -1 to 1. */
function tensorOf(picture) {
  const { height } = canvas;
  const width = Math.max(Math.round((picture.width * height) / picture.height), 16);
  if (width > WIDEST) throw new Error("this picture is too wide for its height");
  canvas.width = width;
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.drawImage(picture, 0, 0, width, height);
  const [{ data }, size] = [context.getImageData(0, 0, width, height), width * height];
  const valueAt = (_, i) => data[4 * (i % size) + 2 - Math.floor(i / size)] / 127.5 - 1;
  return new Tensor(new Float32Array(3 * size).map(valueAt), [1, 3, height, width]);
}

function show(id, transcript) {
  const spans = transcript.words.flatMap(({ text, confidence }) => {
    const span = document.createElement("span");
    span.textContent = text;
    span.title = `${Math.round(100 * confidence)}%`;
    span.style.background = `rgb(255 80 60 / ${0.75 * (1 - confidence)})`;
    return [span, " "];
  });
  document.getElementById(id).replaceChildren(...spans.slice(0, -1));
}

async function main() {
  const [session, decoder] = await Promise.all([
    download("recogniser.onnx").then(async (x) => InferenceSession.create(await x.arrayBuffer())),
    download("decoder.ctc").then(async (x) => Decoder.load(await x.arrayBuffer())),
  ]);

  async function read(file) {
    status.textContent = "Reading…";
    for (const output of document.querySelectorAll("output")) output.replaceChildren();
    const input = tensorOf(await createImageBitmap(file));
    const [probabilities] = Object.values(await session.run({ [session.inputNames[0]]: input }));
    show("without", decoder.decode(probabilities, { lmWeight: 0, wordBonus: 0 }));
    show("with", decoder.decode(probabilities));
    status.textContent = "Done.";
  }

  await read(await (await download("line.png")).blob());
  chooser.onchange = () => chooser.files[0] && read(chooser.files[0]).catch(report);
  chooser.disabled = false;
}

function report(error) {
  status.textContent = `Failed: ${error.message}`;
}

main().catch(report);
