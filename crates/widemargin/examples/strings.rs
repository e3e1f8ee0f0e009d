//! Classifies words, which are not vectors, by a kernel that is computed on demand.

use widemargin::{Error, Features, Kernel, Svc};

/// How many pairs of letters two words share. It is a dot product of counts, so it is positive
/// semidefinite.
fn shared_pairs(a: &str, b: &str) -> f64 {
    let matches = |pair: &[u8]| b.as_bytes().windows(2).filter(|&other| other == pair).count();
    a.as_bytes().windows(2).map(matches).sum::<usize>() as f64
}

fn main() -> Result<(), Error> {
    let words =
        ["walking", "singing", "reading", "jumping", "walked", "opened", "painted", "jumped"];
    let tenses = words.map(|word| if word.ends_with("ing") { "present" } else { "past" });

    let among_words = |i: usize, j: usize| shared_pairs(words[i], words[j]);
    let gram = Features::from_fn(words.len(), words.len(), &among_words)?;
    let model = Svc::new()
        .kernel(Kernel::precomputed().assume_positive_semidefinite())
        .fit(&gram, &tenses)?;
    println!("{}", model.report());

    // Prediction calls the kernel only for the training words that are support vectors.
    let new = ["opening", "listened"];
    let against_words = |i: usize, j: usize| shared_pairs(new[i], words[j]);
    let predicted = model.predict(&Features::from_fn(new.len(), words.len(), &against_words)?)?;
    new.iter().zip(predicted).for_each(|(word, tense)| println!("{word}: {tense}"));
    Ok(())
}
