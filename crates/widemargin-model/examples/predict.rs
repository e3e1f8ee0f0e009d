//! Predicts one row with a model of any kind: `predict MODEL FEATURE...`. Without arguments, it uses a
//! small built-in classifier.

use std::error::Error;

use widemargin_model::Model;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (model, row): (Model, Vec<f64>) = match arguments.next() {
        Some(path) => {
            (Model::load(path)?, arguments.map(|word| word.parse()).collect::<Result<_, _>>()?)
        }
        None => {
            let built_in = include_bytes!("../tests/released/1/svc.svm");
            (Model::from_bytes(built_in)?, vec![1.7, -1.7, -1.9])
        }
    };
    println!("{} ({}), {}", model.kind().name(), model.kernel(), model.report());

    match model {
        Model::Classifier(model) => println!("class: {}", model.predict_one(&row)?),
        Model::Regressor(model) => println!("value: {}", model.predict_one(&row)?),
        Model::Detector(model) => println!("inlier: {}", model.predict_one(&row)?),
        _ => return Err("this example does not know that kind of model".into()),
    }
    Ok(())
}
