// node main.mjs WASM [MODEL FEATURE...] predicts one row. Without a model, it checks every released one.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";

import { openModel } from "./predictor.mjs";

const [wasmPath, modelPath, ...features] = process.argv.slice(2);
const wasm = readFileSync(wasmPath);

async function checkReleasedModels() {
  const folder = new URL("../../crates/widemargin-model/tests/released/", import.meta.url);
  const read = (name) => readFileSync(new URL(name, folder));
  const names = readdirSync(folder, { recursive: true });
  const models = names.filter((name) => name.endsWith(".svm") && !name.endsWith("custom.svm"));
  for (const name of models) {
    const { x, predictions } = JSON.parse(read(name.replace(/svm$/, "json")));
    const expected = predictions.labels ?? predictions.inliers ?? predictions.values;
    // With this many rows, a batch takes its own path.
    const found = (await openModel(wasm, read(name))).predict(Array(500).fill(x).flat());
    assert.equal(found.length, 500 * expected.length);
    found.forEach((value, row) => {
      const wanted = expected[row % expected.length];
      assert(value === wanted || (typeof value === "number" && Math.abs(value - wanted) < 1e-10), name);
    });
  }
  await assert.rejects(openModel(wasm, read(models[0]).subarray(0, -1)), /not a valid model/);
  console.log(`${models.length} models predict as they do natively`);
}

if (modelPath) {
  const model = await openModel(wasm, readFileSync(modelPath));
  console.log(model.report);
  console.log(model.predict([features.map(Number)])[0]);
} else {
  await checkReleasedModels();
}
