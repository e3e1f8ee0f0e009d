//! Trains a classifier on two noisy rings, and prints its machine and its certificate.

use widemargin::{Error, Kernel, Svc};

fn main() -> Result<(), Error> {
    let point = |k: u32| {
        let (radius, label) = if k.is_multiple_of(2) { (1.0, "inner") } else { (2.0, "outer") };
        let (angle, radius) = (f64::from(k), radius + 0.6 * f64::from(k * k).sin());
        ([radius * angle.cos(), radius * angle.sin()], label)
    };
    let (x, y): (Vec<_>, Vec<_>) = (0..400).map(point).unzip();

    let model = Svc::new().kernel(Kernel::rbf_sigma(1.0)).c(10.0).fit(&x, &y)?;
    println!("{}", model.report());
    println!(
        "the origin is {}, and (2, 0) is {}",
        model.predict_one(&[0.0, 0.0])?,
        model.predict_one(&[2.0, 0.0])?
    );

    let machine = model.machine(0);
    let certificate = machine.certificate();
    println!("bias {:.4}, margin {:.4?}", machine.bias(), machine.margin());
    let (dual, primal) = (certificate.dual_objective(), certificate.primal_objective());
    println!("{dual:.4?} ≤ optimum ≤ {primal:.4?}");
    for vector in machine.support_vectors().take(3) {
        println!("row {} has α = {:.4}", vector.row(), vector.alpha());
    }
    Ok(())
}
