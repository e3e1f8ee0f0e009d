// Opens a model in the compiled example. Both arguments are bytes, so this also works in a browser.
export async function openModel(wasm, modelFile) {
  const { exports } = (await WebAssembly.instantiate(wasm)).instance;

  // Each view is made anew, since a call may move the buffer or grow the memory.
  function view(length) {
    const address = exports.buffer(length) >>> 0;
    return new Uint8Array(exports.memory.buffer, address, length);
  }

  function call(name, argument) {
    view(argument.length).set(argument);
    const { result, error } = JSON.parse(new TextDecoder().decode(view(exports[name]())));
    if (error) throw new Error(error);
    return result;
  }

  return {
    report: call("load", modelFile),
    predict: (rows) => call("predict", new TextEncoder().encode(JSON.stringify(rows))),
  };
}
