//! Small problems with known answers, and the rule that turns decision values into labels.

use std::collections::BTreeSet;
use std::sync::Mutex;

use widemargin::{Classifier, Features, FitOptions, Kernel, Multiclass, Solver, Svc};
use widemargin_testkit::strategies::{Dataset, Shape};

use crate::support::checks::{alphas, assert_close};
use crate::support::inputs::{TWO_LABELS, linear, two_rows, view};

/// SMO solves these small problems to the last bit.
fn linear_smo() -> Svc {
    linear().solver(Solver::Smo)
}

#[track_caller]
fn assert_line<L>(model: &Classifier<L>, w: f64, b: f64) {
    assert_close(model.machine(0).weights().unwrap()[0], w, 1e-12);
    assert_close(model.machine(0).bias(), b, 1e-10);
}

#[test]
fn two_points_give_the_textbook_machine() {
    let model = linear_smo().fit(&two_rows(), &TWO_LABELS).unwrap();
    let (machine, certificate) = (model.machine(0), model.machine(0).certificate());
    assert_line(&model, 1.0, 0.0);
    assert_eq!((alphas(&machine, 2), machine.margin()), (vec![0.5, 0.5], Some(2.0)));
    assert_eq!(model.sides(0), (Some(&-1), &1));
    assert_eq!(
        (certificate.primal_objective(), certificate.dual_objective()),
        (Some(0.5), Some(0.5))
    );
    assert_eq!(Svc::new().fit(&two_rows(), &TWO_LABELS).unwrap().machine(0).weights(), None);
}

#[test]
fn without_a_free_vector_the_bias_is_the_middle_of_its_interval() {
    // w = 0.3, and the rows at 0 and 3 allow any b from −1 to 0.1; the row at 6 needs b ≥ −0.8.
    assert_line(
        &linear_smo().c(0.1).fit(&view(&[[0.0], [3.0], [6.0]]), &[-1, 1, 1]).unwrap(),
        0.3,
        -0.35,
    );
}

#[test]
fn no_weight_is_ignored() {
    let fit = |options| linear_smo().c(0.1).fit_with(&two_rows(), &TWO_LABELS, options).unwrap();
    assert_line(&fit(FitOptions::new()), 0.2, 0.0);
    assert_line(&fit(FitOptions::new().sample_weights(&[2.0, 2.0])), 0.4, 0.0);
    assert_line(&fit(FitOptions::new().class_weights(&[(-1, 2.0), (1, 2.0)])), 0.4, 0.0);
    assert_line(&fit(FitOptions::new().class_weights(&[(1, 3.0)])), 0.2, 0.8);
    assert_line(&fit(FitOptions::new().sample_weights(&[1.0, 3.0]).balanced()), 0.4, 0.0);
}

#[test]
fn support_vectors_keep_the_callers_row_numbers() {
    let options = FitOptions::new().sample_weights(&[0.0, 1.0, 1.0]);
    let model =
        linear_smo().fit_with(&view(&[[-5.0], [-1.0], [1.0]]), &[-1, -1, 1], options).unwrap();
    assert_eq!(model.support_rows(), [1, 2]);
    assert_eq!(alphas(&model.machine(0), 3), [0.0, 0.5, 0.5]);
}

#[test]
fn a_class_without_weight_is_left_out() {
    let (x, y) = ([[0.0], [1.0], [2.0]], ['a', 'b', 'c']);
    for options in [
        FitOptions::new().sample_weights(&[1.0, 0.0, 1.0]),
        FitOptions::new().class_weights(&[('b', 0.0)]),
    ] {
        let model = Svc::new().fit_with(&view(&x), &y, options).unwrap();
        assert_eq!((model.classes(), model.kernel().gamma()), (&['a', 'c'][..], Some(1.0)));
    }
}

#[test]
fn a_distance_does_not_cancel_far_from_the_origin() {
    for (origin, columns) in [(0.0, 1), (1e9, 1), (1e9, 40), (1e9, 1000)] {
        let x = [origin, origin + 1.0].map(|first| [vec![first], vec![0.0; columns - 1]].concat());
        let model =
            Svc::new().kernel(Kernel::rbf(1.0)).c(10.0).fit(&view(&x), &TWO_LABELS).unwrap();
        alphas(&model.machine(0), 2)
            .into_iter()
            .for_each(|alpha| assert_close(alpha, 1.58198, 1e-5));
        assert_close(model.decision_values(&vec![x[1].clone(); 20]).unwrap()[0], 1.0, 1e-12);
    }
}

#[test]
fn degenerate_data_gives_a_finite_model() {
    let contradictory =
        linear_smo().fit(&view(&[[1.0], [1.0], [2.0], [2.0]]), &[0, 1, 0, 1]).unwrap();
    assert_line(&contradictory, 0.0, 0.0);
    assert_eq!(contradictory.machine(0).margin(), None);

    // The larger class wins everywhere, with constant features or none.
    let y: Vec<bool> = (0..100).map(|i| i < 30).collect();
    for x in [vec![vec![7.0, 7.0]; 100], vec![vec![]; 100]] {
        let model = Svc::new().fit(&view(&x), &y).unwrap();
        let reloaded = Classifier::<bool>::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(
            (model.kernel().gamma(), reloaded.predict(&x).unwrap()),
            (Some(1.0), vec![false; 100])
        );
    }
}

#[test]
fn a_decision_value_of_zero_means_the_greater_class() {
    let model = linear_smo().fit(&two_rows(), &["b", "a"]).unwrap();
    assert_eq!(model.scores_one(&[0.0]).unwrap(), [0.0, 0.0]);
    assert_eq!(model.predict(&[[0.0]; 20]).unwrap(), ["b"; 20]);
    assert_eq!(model.predict_one(&[0.0]).unwrap(), &"b");
    assert_eq!(model.scores(&[[0.5]]).unwrap(), [0.5, -0.5]);
}

#[test]
fn the_label_is_the_top_score_alone_or_in_a_batch() {
    let data = Dataset::generate(Shape::Overlapping, 200, 2, 3, 1.0, 5);
    let grid: Vec<[f64; 2]> =
        (0..3600).map(|k| [k / 60, k % 60].map(|step| f64::from(step) / 10.0 - 3.0)).collect();
    for scheme in [Multiclass::OneVsOne, Multiclass::OneVsRest] {
        let model = Svc::new().c(100.0).multiclass(scheme).fit(&data.x, &data.classes).unwrap();
        let (labels, scores, values) = (
            model.predict(&grid).unwrap(),
            model.scores(&grid).unwrap(),
            model.decision_values(&grid).unwrap(),
        );
        let mut ties = 0;
        for (((point, label), scores), f) in
            grid.iter().zip(&labels).zip(scores.chunks(3)).zip(values.chunks(3))
        {
            assert!(scores.iter().all(|score| *score <= scores[*label]));
            assert_eq!(
                (model.predict_one(point).unwrap(), model.class_of(scores)),
                (label, Some(label))
            );
            if scheme == Multiclass::OneVsRest {
                assert_eq!(scores, f);
                continue;
            }
            let margins = [[-f[0], -f[1]], [f[0], -f[2]], [f[1], f[2]]];
            let ranks = margins.map(|margins| {
                (margins.iter().filter(|&&m| m > 0.0).count(), margins[0] + margins[1])
            });
            assert!(ranks.iter().all(|rank| *rank <= ranks[*label]));
            ties += usize::from(ranks[*label].0 == 1);
        }
        assert!(scheme == Multiclass::OneVsRest || ties > 0, "the grid never ties the votes");
    }
}

#[test]
fn a_kernel_over_indices_is_asked_only_for_support_vectors_when_predicting() {
    let position = |i: usize| i as f64 - 49.5;
    let labels: Vec<bool> = (0..100).map(|i| position(i) > 0.0).collect();
    let kernel = |i, j| position(i) * position(j);
    let svc = Svc::new().kernel(Kernel::precomputed()).c(10.0);
    let model = svc.fit(&Features::from_fn(100, 100, &kernel).unwrap(), &labels).unwrap();

    let asked = Mutex::new(BTreeSet::new());
    let recorded = |i, j| {
        asked.lock().unwrap().insert(j);
        kernel(i, j)
    };
    assert_eq!(model.predict(&Features::from_fn(100, 100, &recorded).unwrap()).unwrap(), labels);
    assert_eq!(asked.into_inner().unwrap(), BTreeSet::from([49, 50]));
}

#[test]
fn settings_and_models_can_be_shared_between_threads() {
    let (svc, model) = (linear_smo(), linear_smo().fit(&two_rows(), &TWO_LABELS).unwrap());
    let refitted = std::thread::scope(|scope| {
        scope.spawn(|| svc.fit(&two_rows(), &model.predict(&two_rows())?)).join()
    });
    assert_line(&refitted.unwrap().unwrap(), 1.0, 0.0);
}

/// At a tiny C every row of balanced classes is on its bound, and any bias in a wide interval is optimal.
#[test]
fn rounding_in_the_weights_does_not_move_the_bias_off_the_middle() {
    for rows in (50..1500).step_by(97) {
        let x: Vec<[f64; 1]> =
            (0..rows).map(|i| [f64::from(i % 7 == 0) + f64::from(i % 5) / 100.0]).collect();
        let y: Vec<bool> = (0..rows).map(|i| i % 7 == 0).collect();
        let model =
            Svc::new().c(1e-5).fit_with(&view(&x), &y, FitOptions::new().balanced()).unwrap();
        assert!(model.predict(&x).unwrap() == y, "{rows} rows, bias {}", model.machine(0).bias());
    }
}
