//! Parameters, automatic γ, and what is refused.

use widemargin_kernel::{DataError, Error, Family, Features, Gamma, Kernel, KernelMatrix};

fn automatic(x: &[[f64; 2]], weights: Option<&[f64]>) -> f64 {
    Kernel::default().fitted(x, weights).unwrap().gamma().unwrap()
}

#[test]
fn automatic_gamma_is_one_over_columns_times_variance() {
    assert_eq!(automatic(&[[0.0, 4.0], [4.0, 0.0]], None), 1.0 / 8.0);
    assert_eq!(automatic(&[[0.1, 0.1]; 7], None), 1.0);
    let weighted = automatic(&[[1.0, 0.0], [3.0, 5.0], [1e200, 0.0]], Some(&[2.0, 1.0, 0.0]));
    assert!(
        (weighted / automatic(&[[1.0, 0.0], [1.0, 0.0], [3.0, 5.0]], None) - 1.0).abs() < 1e-15
    );
    assert_eq!(Kernel::default().fitted(&[[1e200], [0.0]], None).unwrap_err(), Error::Overflow);
    assert_eq!(Kernel::default().fitted(&[[1.0]], Some(&[-1.0])).unwrap_err(), Error::Weights);
}

#[test]
fn a_kernel_from_its_name_keeps_only_its_own_parameters() {
    let named = |name| Some(Kernel::from_family(Family::from_name(name)?, 0.5, 3, 1.0).to_string());
    for (name, expected) in [
        ("linear", "linear"),
        ("poly", "poly, degree 3, gamma 0.5, coef0 1.0"),
        ("rbf", "rbf, gamma 0.5"),
        ("sigmoid", "sigmoid, gamma 0.5, coef0 1.0"),
        ("precomputed", "precomputed"),
    ] {
        assert_eq!(named(name).as_deref(), Some(expected));
    }
    assert_eq!([named("custom"), named("polynomial")], [None, None]);
}

#[test]
fn sigma_is_the_standard_deviation_of_the_gaussian() {
    assert_eq!(Kernel::rbf_sigma(2.0).gamma(), Some(0.125));
    assert_eq!(Kernel::rbf_sigma(2.0).evaluate(&[1.0], &[3.0]), Ok((-0.5_f64).exp()));
}

#[test]
fn parameters_out_of_range_are_named() {
    for (kernel, expected) in [
        (Kernel::rbf(0.0), "gamma"),
        (Kernel::rbf(f64::NAN), "gamma"),
        (Kernel::rbf_sigma(-1.0), "sigma"),
        (Kernel::polynomial(0, 1.0, 0.0), "degree"),
        (Kernel::sigmoid(Gamma::Auto, f64::INFINITY), "coef0"),
    ] {
        let error = KernelMatrix::new(&kernel, &[[1.0]]).unwrap_err();
        assert!(matches!(error, Error::Parameter { name, .. } if name == expected), "{error}");
    }
    assert_eq!(Kernel::default().evaluate(&[1.0], &[1.0]), Err(Error::NotFitted));
}

#[test]
fn only_known_or_assumed_kernels_count_as_positive_semidefinite() {
    assert!(Kernel::polynomial(3, 1.0, 0.0).is_positive_semidefinite());
    for kernel in [
        Kernel::polynomial(3, 1.0, -1.0),
        Kernel::sigmoid(1.0, 0.0),
        Kernel::precomputed(),
        Kernel::custom(|x, z| x.dot(z)),
    ] {
        assert!(!kernel.is_positive_semidefinite());
        assert!(kernel.assume_positive_semidefinite().is_positive_semidefinite());
    }
}

#[test]
fn unusable_data_is_refused() {
    let error = |kernel, x: &[[f64; 2]]| KernelMatrix::new(&kernel, x).unwrap_err();
    let not_finite = Error::Data(DataError::NotFinite { row: 0, column: 1 });
    assert_eq!(error(Kernel::linear(), &[[0.0, f64::NAN]]), not_finite);
    assert_eq!(error(Kernel::custom(|_, _| 1.0), &[[0.0, f64::NAN]]), not_finite);
    assert_eq!(error(Kernel::polynomial(40, 1.0, 0.0), &[[1e10, 0.0]]), Error::Overflow);
    assert_eq!(
        error(Kernel::precomputed(), &[[1.0, 0.0]]),
        Error::NotSquare { rows: 1, columns: 2 }
    );
    assert_eq!(
        error(Kernel::precomputed(), &[[1.0, 0.5], [0.0, 1.0]]),
        Error::NotSymmetric { row: 0, column: 1 }
    );
    assert!(KernelMatrix::between(&Kernel::linear(), &[[1.0]], &[[1.0, 2.0]]).is_err());
}

#[test]
fn a_huge_column_index_costs_no_memory() {
    let x = Features::csr(&[0_u32, 1, 3], &[0_u32, 0, 2_000_000_000], &[1.0, 1.0, 2.0], 1 << 31)
        .unwrap();
    let mut gram = [0.0; 4];
    KernelMatrix::new(&Kernel::linear(), &x).unwrap().fill(&mut gram);
    assert_eq!(gram, [1.0, 1.0, 1.0, 5.0]);
}

#[test]
fn asymmetry_is_judged_against_the_whole_matrix() {
    // After centring in `f32`, a row near the mean has small values but the errors of large ones.
    let centred = |error: f32| [[14.0, -0.1, 0.1], [-0.1, 0.01, 0.005 + error], [0.1, 0.005, 0.02]];
    assert!(KernelMatrix::new(&Kernel::precomputed(), &centred(8e-6)).is_ok());
    assert_eq!(
        KernelMatrix::new(&Kernel::precomputed(), &centred(0.005)).unwrap_err(),
        Error::NotSymmetric { row: 1, column: 2 }
    );
}

#[test]
fn the_automatic_gamma_is_one_over_the_mean_of_the_kernels_own_distance() {
    // The mean of all values is 2.
    let (x, weights) = ([[0.0, 2.0], [1.0, 9.0], [7.0, 7.0]], [3.0, 1.0, 0.0]);
    let gamma = |kernel: Kernel| kernel.fitted(&x, Some(&weights)).unwrap().gamma().unwrap();
    assert!((gamma(Kernel::laplacian(Gamma::Auto)) * (3.0 * 2.0 + 8.0) / 4.0 - 1.0).abs() < 1e-15);
    let chi2 = (3.0 * 2.0 + 1.0 / 3.0 + 49.0 / 11.0) / 4.0;
    assert!((gamma(Kernel::chi2(Gamma::Auto)) * chi2 - 1.0).abs() < 1e-15);
}

#[test]
fn chi2_names_a_negative_value_wherever_it_meets_one() {
    let (good, bad, kernel) = ([[1.0, 0.0]], [[1.0, -0.0], [2.0, -3.0]], Kernel::chi2(1.0));
    let errors = [
        Kernel::chi2(Gamma::Auto).fitted(&bad, None).err(),
        KernelMatrix::new(&kernel, &bad).err(),
        KernelMatrix::between(&kernel, &bad, &good).err(),
        KernelMatrix::between(&kernel, &good, &bad).err(),
        kernel.evaluate(&bad[0], &bad[1]).err(),
    ];
    for error in errors {
        assert!(error.unwrap().to_string().contains("column 1 is -3 in row 1"));
    }
}
