//! A fit's memory is bounded by the size of its data plus its budget.

use widemargin::{
    AsFeatures, Features, FitOptions, Grid, Kernel, Multiclass, Scale, Solver, Spool, Svc,
};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::{peak_growth, take_turn};

const MIB: usize = 1 << 20;

/// The most bytes that a fit, and a prediction with its model, add to the heap.
fn peak(svc: Svc, x: &impl AsFeatures, y: &[usize]) -> usize {
    peak_growth(|| {
        let x = x.as_features().unwrap();
        svc.fit(&x, y).unwrap().predict(&x).unwrap();
    })
}

fn search_peak(svc: Svc, data: &Dataset, grid: &Grid) -> usize {
    peak_growth(|| drop(svc.tune(&data.x, &data.classes, grid, FitOptions::new()).unwrap()))
}

/// faer keeps a buffer for each thread that has multiplied matrices. This allocates those, so that no fit is charged for them.
fn warm_threads() {
    let data = Dataset::generate(Shape::Overlapping, 600, 90, 2, 1.0, 1);
    let newton = Svc::new().kernel(Kernel::linear()).solver(Solver::Newton);
    rayon::broadcast(|_| newton.fit(&data.x, &data.classes).unwrap());
}

#[cfg(feature = "io")]
#[test]
#[ignore = "needs WIDEMARGIN_DATA"]
fn skin_takes_under_150_megabytes() {
    let _turn = take_turn();
    crate::HEAP.reset_peak_usage();
    let folder = std::path::PathBuf::from(std::env::var_os("WIDEMARGIN_DATA").unwrap());
    let data = widemargin::io::Reader::new().open(folder.join("skin")).unwrap();
    Svc::new().kernel(Kernel::rbf(1e-4)).c(32.0).fit(&data, &data.class_labels().unwrap()).unwrap();
    let used = crate::HEAP.peak_usage();
    assert!(used < 150_000_000, "{used}");
}

#[test]
fn memory_is_bounded_by_the_data_plus_the_budget() {
    let _turn = take_turn();
    warm_threads();

    // The kernel matrix would take 160 GB, and the default budget is not touched.
    let tall = Dataset::generate(Shape::Separable, 200_000, 2, 2, 1.0, 1);
    let used = peak(Svc::new(), &tall.x, &tall.classes);
    assert!(used < 64 * MIB, "{used}");

    let huge_index =
        Features::csr(&[0_u32, 1, 2], &[0_u32, 2_000_000_000], &[1.0, 1.0], 1 << 31).unwrap();
    for kernel in [Kernel::linear(), Kernel::default()] {
        let used = peak(Svc::new().kernel(kernel), &huge_index, &[0, 1]);
        assert!(used < MIB, "{used}");
    }

    // Here a cache helps, and would take far more than the budget if it could.
    let wide = Dataset::generate(Shape::Overlapping, 5000, 200, 3, 1.0, 1);
    let (data, budget) = (5000 * 200 * size_of::<f64>(), 16 * MIB);
    for scheme in [Multiclass::OneVsOne, Multiclass::OneVsRest] {
        let svc = Svc::new().multiclass(scheme);
        let (bounded, free) = (
            peak(svc.clone().memory(budget), &wide.x, &wide.classes),
            peak(svc, &wide.x, &wide.classes),
        );
        assert!(
            bounded < budget + 2 * data && free > 2 * bounded,
            "{bounded} with the budget, {free} without"
        );
    }
}

/// The data has 76 bytes a row with its labels, so 114 more make 2.5 times that.
#[test]
fn a_linear_fit_reads_dense_rows_in_place() {
    const ROWS: usize = 400_000;
    let _turn = take_turn();
    warm_threads();
    let data = Dataset::generate(Shape::Overlapping, ROWS, 16, 2, 1.0, 1);
    let values = Vec::from_iter(data.x.iter().flatten().map(|&x| x as f32));
    let x = Features::dense(&values, ROWS, 16).unwrap();
    for (solver, ceiling) in
        [(Solver::Newton, 114), (Solver::Coordinate, 114), (Solver::Subgradient, 120)]
    {
        let svc = Svc::new()
            .kernel(Kernel::linear())
            .solver(solver)
            .max_iterations(12)
            .accept_unfinished(true);
        let used = peak_growth(|| drop(svc.fit(&x, &data.classes).unwrap()));
        assert!(used <= ceiling * ROWS, "{} bytes a row by {solver:?}", used / ROWS);
    }
}

#[test]
fn a_few_very_wide_rows_take_memory_in_proportion() {
    const STORED: usize = 50_000;
    let _turn = take_turn();
    // Each row has every column, or columns of its own.
    for (rows, stride) in [(2, 1), (5, 1), (16, 1), (5, 5), (16, 16)] {
        let offsets: Vec<usize> = (0..=rows).map(|row| row * STORED).collect();
        let column = |k: usize| k % STORED * stride + k / STORED % stride;
        let indices: Vec<u32> = (0..rows * STORED).map(|k| column(k) as u32).collect();
        let values: Vec<f64> = (0..rows * STORED).map(|k| 1.0 + (k % 7) as f64).collect();
        let x = Features::csr(&offsets, &indices, &values, STORED * stride).unwrap();
        let y: Vec<usize> = (0..rows).map(|row| row % 2).collect();
        let (used, data) = (peak(Svc::new().memory(MIB), &x, &y), 12 * values.len());
        assert!(used < 8 * data, "{used} for {data} in {rows} rows, {stride} apart");
    }

    // Nor may predicting a batch pad two wide support vectors to a full panel.
    let wide = vec![vec![1.0; STORED], vec![2.0; STORED]];
    let model = Svc::new().fit(&wide, &[0_usize, 1]).unwrap();
    let (x, rows) = (wide.as_features().unwrap(), [0, 1].repeat(10));
    let used = peak_growth(|| assert_eq!(model.predict(&x.select(&rows)).unwrap(), rows));
    assert!(used < 8 * STORED, "{used}");
}

#[test]
fn a_search_keeps_to_the_budget_whether_or_not_the_matrix_fits() {
    let _turn = take_turn();
    let wide = Dataset::generate(Shape::Overlapping, 1500, 100, 2, 1.0, 1);
    warm_threads();
    let (data, grid) =
        (1500 * 100 * size_of::<f64>(), Grid::new().c([0.5, 2.0, 8.0]).gamma([0.01, 0.1]));
    // The whole matrix takes 17 MiB.
    for (budget, scale) in [
        (6 * MIB, Scale::None),
        (6 * MIB, Scale::MinMax),
        (28 * MIB, Scale::None),
        (28 * MIB, Scale::MinMax),
    ] {
        let used = search_peak(Svc::new().scale(scale).memory(budget), &wide, &grid);
        assert!(used < budget + 4 * data, "{used} of {budget} with {scale:?}");
    }

    // With 40 classes, the machines alone would exceed the budget if those of every C and fold were kept at once.
    let many = Dataset::generate(Shape::Overlapping, 600, 3, 40, 1.0, 1);
    let grid = Grid::new().c(Grid::USUAL_C.map(|c| c / 1e4)).gamma([1.0]);
    let used = search_peak(Svc::new().memory(8 * MIB), &many, &grid);
    assert!(used < 8 * MIB, "{used}");
}

#[test]
fn a_spool_is_learnt_from_in_constant_memory() {
    let _turn = take_turn();
    let data = Dataset::generate(Shape::Overlapping, 5000, 50, 2, 1.0, 1);
    // The first figure is left out: the thread of the test before may free its buffers only now, which lowers it.
    let [_, small, large] = [10, 40, 160].map(|copies| {
        peak_growth(|| {
            let mut spool = Spool::new().unwrap();
            (0..copies).for_each(|_| spool.push(&data.x, &data.classes, None).unwrap());
            Svc::new()
                .kernel(Kernel::linear())
                .epochs(1)
                .fit_spool(&mut spool, FitOptions::new())
                .unwrap();
        })
    });
    // The larger has 320 MB of values.
    assert!(large < 32 * MIB && large < small + 2 * MIB, "{small} and {large}");
}

/// Most rows end up as free support vectors, and only their factor keeps the iterations so few.
#[test]
fn a_large_factor_stays_within_the_budget() {
    let _turn = take_turn();
    warm_threads();
    let (data, budget) = (Dataset::generate(Shape::Overlapping, 3000, 12, 2, 1.0, 1), 20 * MIB);
    let y = Vec::from_iter((0..3000).map(|i| i * 7 % 11 % 2));
    let svc = Svc::new().kernel(Kernel::rbf(0.02)).c(1e5).memory(budget);
    let iterations = svc.fit(&data.x, &y).unwrap().report().iterations();
    let used = peak(svc, &data.x, &y);
    assert!(
        iterations < 250_000 && (budget / 4..budget + 2 * MIB).contains(&used),
        "{iterations}, {used}"
    );
}

/// Nearly every row is free and has few neighbours, so there are more sets to solve at once than threads.
/// The budget holds one block, or three.
#[test]
fn sets_of_neighbours_stay_within_the_budget() {
    let _turn = take_turn();
    warm_threads();
    let data = Dataset::generate(Shape::Overlapping, 12_000, 4, 2, 1.0, 1);
    let y = Vec::from_iter((0..12_000).map(|i| i * 7 % 11 % 2));
    let svc = Svc::new().kernel(Kernel::rbf(30.0)).c(10.0);
    let [small, large] = [8, 100].map(|mib| peak(svc.clone().memory(mib * MIB), &data.x, &y));
    assert!(small < 8 * MIB && (2 * small..100 * MIB).contains(&large), "{small} and {large}");
}
