//! Predicts in WebAssembly, with no imports: no threads, no files and no clock.
//!
//! JavaScript and Rust exchange bytes through one buffer. The caller asks for its address with [`buffer`], writes an
//! argument there, and calls [`load`] or [`predict`]. Those leave their answer in its place, as JSON.

use std::cell::RefCell;
use std::error::Error;

use serde_json::{Value, json};
use widemargin_model::Model;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static MODEL: RefCell<Option<Model>> = const { RefCell::new(None) };
}

/// Gives the buffer this length, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn buffer(len: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|bytes| {
        bytes.resize(len, 0);
        bytes.as_mut_ptr()
    })
}

/// Takes the bytes of a model file, and answers with its certificate.
#[unsafe(no_mangle)]
pub extern "C" fn load() -> usize {
    answer(|bytes| {
        let model = Model::from_bytes(bytes)?;
        let report = model.report().to_string();
        MODEL.set(Some(model));
        Ok(report.into())
    })
}

/// Takes a JSON list of rows, and answers with a prediction for each.
#[unsafe(no_mangle)]
pub extern "C" fn predict() -> usize {
    answer(|bytes| {
        let rows: Vec<Vec<f64>> = serde_json::from_slice(bytes)?;
        MODEL.with_borrow(|model| match model {
            Some(Model::Classifier(model)) => {
                Ok(model.predict(&rows)?.iter().map(ToString::to_string).collect())
            }
            Some(Model::Regressor(model)) => Ok(model.predict(&rows)?.into()),
            Some(Model::Detector(model)) => Ok(model.predict(&rows)?.into()),
            _ => Err("no model is loaded".into()),
        })
    })
}

/// Replaces the buffer's argument by `{"result": …}` or `{"error": …}`, and returns the new length.
fn answer(call: impl FnOnce(&[u8]) -> Result<Value, Box<dyn Error>>) -> usize {
    BUFFER.with_borrow_mut(|bytes| {
        let answer = match call(bytes) {
            Ok(result) => json!({ "result": result }),
            Err(error) => json!({ "error": error.to_string() }),
        };
        *bytes = answer.to_string().into_bytes();
        bytes.len()
    })
}
