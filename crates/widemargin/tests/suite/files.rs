//! Model files: nothing is lost, and nothing damaged is accepted.

use std::fs;

use proptest::prelude::*;
use safetensors::SafeTensors;
use widemargin::{Classifier, Destination, Error, Features, Kernel, Label, Svc};
use widemargin_testkit::strategies::{Dataset, Shape, seeded};

use crate::file_editing::{Edit, rewritten};
use crate::support::inputs::{
    TWO_LABELS, any_kernel, any_layout, linear, multiclass, two_rows, view,
};

fn small_sparse_model(svc: Svc) -> Vec<u8> {
    let data = Dataset::generate(Shape::Overlapping, 9, 4, 3, 0.4, 1);
    let (offsets, indices, values) = data.csr();
    svc.fit(&Features::csr(&offsets, &indices, &values, 4).unwrap(), &data.classes)
        .unwrap()
        .to_bytes()
        .unwrap()
}

fn load_edited(bytes: &[u8], edit: &Edit<'_>) -> Result<Classifier<Label>, Error> {
    Classifier::from_bytes(&rewritten(bytes, edit))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_reloaded_model_gives_the_same_bits(data in any_layout(3), kernel in any_kernel(), is_sparse: bool, is_ovr: bool) {
        let ((offsets, indices, values), dense, width) = (data.csr(), data.x.concat(), data.x[0].len());
        let x = if is_sparse { Features::csr(&offsets, &indices, &values, width) } else { Features::dense(&dense, data.x.len(), width) }.unwrap();
        let model = Svc::new().kernel(kernel).multiclass(multiclass(is_ovr)).fit(&x, &data.classes).unwrap();

        let folder = tempfile::tempdir().unwrap();
        model.save(folder.path().join("model")).unwrap();
        let reloaded = Classifier::<usize>::load(folder.path().join("model")).unwrap();
        let bits = |model: &Classifier<usize>| {
            let values = [model.scores(&x).unwrap(), model.decision_values_one(&x.row(0)).unwrap()].concat();
            values.into_iter().map(f64::to_bits).collect::<Vec<_>>()
        };
        prop_assert_eq!(bits(&model), bits(&reloaded));
        prop_assert_eq!(format!("{:?}", model.machines().collect::<Vec<_>>()), format!("{:?}", reloaded.machines().collect::<Vec<_>>()));
        prop_assert!(model.to_bytes().unwrap() == reloaded.to_bytes().unwrap());
        prop_assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_an_error() {
    // A model without probabilities is valid too, so only the list of tensors shows that they are lost.
    let bytes = small_sparse_model(Svc::new().probabilities(true));
    for at in 0..bytes.len() {
        assert!(Classifier::<Label>::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(Classifier::<Label>::from_bytes(&damaged).is_err(), "flipped at {at}");
    }
}

#[test]
fn an_inconsistent_file_is_an_error_even_with_a_valid_checksum() {
    let bytes = small_sparse_model(Svc::new());
    let load = |edit: &Edit<'_>| load_edited(&bytes, edit);
    assert!(load(&|_, _| ()).is_ok());
    assert!(matches!(load(&|json, _| json["format_version"] = 3.into()), Err(Error::Version(3))));

    for (pointer, value) in [
        ("/format_version", "0"),
        ("/kind", r#""svr""#),
        ("/classes", "[0, 1]"),
        ("/classes", "[0, 1, 1]"),
        ("/classes", "[0, 1, 2.5]"),
        ("/multiclass", r#""all""#),
        ("/features", "1"),
        ("/features", "99999999999999"),
        ("/index_base", "2"),
        ("/objective/c", "-1"),
        ("/objective/loss", r#""log""#),
        ("/kernel/gamma", "-1"),
        ("/kernel/gamma", "null"),
        ("/kernel/family", r#""linear""#),
    ] {
        let outcome = load(&|json, _| {
            *json.pointer_mut(pointer).unwrap() = serde_json::from_str(value).unwrap()
        });
        assert!(matches!(outcome, Err(Error::Corrupt(_))), "{pointer} = {value}");
    }
}

#[test]
fn a_missing_or_corrupted_tensor_is_an_error_even_with_a_valid_checksum() {
    [Svc::new().probabilities(true), linear()]
        .map(small_sparse_model)
        .iter()
        .for_each(|bytes| corrupt_each_tensor(bytes));
}

fn corrupt_each_tensor(bytes: &[u8]) {
    let load = |edit: &Edit<'_>| load_edited(bytes, edit);
    for name in SafeTensors::deserialize(bytes)
        .unwrap()
        .names()
        .into_iter()
        .filter(|&name| name != "checksum")
    {
        let edited = |edit: &dyn Fn(&mut Vec<u8>, usize)| {
            load(&|_, tensors| {
                tensors
                    .get_mut(name)
                    .into_iter()
                    .for_each(|(dtype, data)| edit(data, dtype.bitsize() / 8))
            })
        };
        assert!(load(&|_, tensors| drop(tensors.remove(name))).is_err(), "without {name}");
        assert!(edited(&|data, size| data.truncate(data.len() - size)).is_err(), "{name} cut");
        assert!(edited(&|data, size| data.extend(vec![0; size])).is_err(), "{name} extended");
        // As an f64 this is −∞; as an integer, huge.
        let corrupted = edited(&|data, size| {
            data[..size].copy_from_slice(&f64::NEG_INFINITY.to_le_bytes()[8 - size..])
        });
        assert_eq!(corrupted.is_err(), name != "machines.iterations", "{name} corrupted");
    }
}

#[test]
fn labels_convert_on_loading() {
    let integers = linear().fit(&two_rows(), &[2_u64, 10]).unwrap().to_bytes().unwrap();
    assert_eq!(
        Classifier::<u8>::from_bytes(&integers).unwrap().predict(&two_rows()).unwrap(),
        [2, 10]
    );
    assert_eq!(
        Classifier::<String>::from_bytes(&integers).unwrap().predict(&two_rows()).unwrap(),
        ["2", "10"]
    );
    assert!(matches!(Classifier::<bool>::from_bytes(&integers), Err(Error::Label(_))));

    let texts = ["\"quoted\"\n", "größer\\"];
    let bytes = linear().fit(&two_rows(), &texts).unwrap().to_bytes().unwrap();
    assert_eq!(Classifier::<Label>::from_bytes(&bytes).unwrap().classes(), texts.map(Label::from));

    let same_number = linear().fit(&two_rows(), &["01", "1"]).unwrap().to_bytes().unwrap();
    assert!(matches!(Classifier::<i32>::from_bytes(&same_number), Err(Error::Label(_))));
    assert!(matches!(
        linear().fit(&two_rows(), &[0, u64::MAX]).unwrap().to_bytes(),
        Err(Error::Label(_))
    ));
}

#[test]
fn a_custom_kernel_must_be_supplied_again_and_a_precomputed_one_need_not() {
    let kernel = || Kernel::custom(|x, z| x.dot(z).powi(3));
    let bytes =
        Svc::new().kernel(kernel()).fit(&two_rows(), &TWO_LABELS).unwrap().to_bytes().unwrap();
    assert!(matches!(Classifier::<i32>::from_bytes(&bytes), Err(Error::Conflict(_))));
    assert!(matches!(
        Classifier::<i32>::from_bytes_with_kernel(&bytes, Kernel::linear()),
        Err(Error::Conflict(_))
    ));
    assert_eq!(
        Classifier::<i32>::from_bytes_with_kernel(&bytes, kernel())
            .unwrap()
            .decision_values(&[[2.0]])
            .unwrap(),
        [8.0]
    );

    let bytes = Svc::new()
        .kernel(Kernel::precomputed())
        .fit(&view(&[[1.0, -1.0], [-1.0, 1.0]]), &TWO_LABELS)
        .unwrap()
        .to_bytes()
        .unwrap();
    assert_eq!(
        Classifier::<i32>::from_bytes(&bytes).unwrap().decision_values_one(&[-3.0, 3.0]).unwrap(),
        [3.0]
    );
}

#[test]
fn a_destination_is_checked_first_and_leaves_no_trace() {
    let folder = tempfile::tempdir().unwrap();
    for bad in ["missing/model", "", "missing/"] {
        assert!(
            matches!(Destination::new(folder.path().join(bad)), Err(Error::Io { .. })),
            "{bad}"
        );
    }
    Destination::new(folder.path().join("model")).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn saving_through_a_link_makes_or_replaces_its_target() {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target"), folder.path().join("link"));
    std::os::unix::fs::symlink("target", &link).unwrap();
    for bytes in [b"old", b"new"] {
        Destination::new(&link).unwrap().write(bytes).unwrap();
        assert!(link.is_symlink() && fs::read(&target).unwrap() == bytes);
    }
}

#[cfg(feature = "serde")]
#[test]
fn serde_carries_the_model_file() {
    let model = Svc::new().fit(&two_rows(), &TWO_LABELS).unwrap();
    let reloaded: Classifier<i32> =
        serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
    assert_eq!(reloaded.to_bytes().unwrap(), model.to_bytes().unwrap());
    assert!(serde_json::from_str::<Classifier<i32>>("[1, 2, 3]").is_err());
}

/// Models and errors can cross threads, or this does not compile.
const _: () = {
    const fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(widemargin::Model, widemargin::Classifier<String>, widemargin::Error)>()
};
