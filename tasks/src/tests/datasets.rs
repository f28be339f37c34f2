use std::collections::HashSet;
use std::io::Read;

use super::report;
use crate::data::Arrays;
use crate::fixtures::{Data, training};
use crate::parts::Part;
use crate::prepare_data;

const IMAGES: &str = "mnist/train-images-idx3-ubyte.gz";

fn unpacked(data: &Data, file: &str) -> Vec<u8> {
    let (path, mut bytes) = (data.root().join(file), Vec::new());
    flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    std::fs::remove_file(path).unwrap();
    bytes
}

#[test]
fn unpacked_files_are_the_same_data() {
    let data = Data::new();
    let prepare =
        || ["mnist_odenet", "physionet"].map(|task| prepare_data(task, data.root()).unwrap());
    let packed = prepare();
    data.write("mnist/train-images-idx3-ubyte", &unpacked(&data, IMAGES));
    let archive = unpacked(&data, "physionet2012/set-a.tar.gz");
    tar::Archive::new(&archive[..]).unpack(data.root().join("physionet2012")).unwrap();
    assert!(prepare() == packed);
}

#[test]
fn a_missing_or_damaged_file_is_named_with_its_address() {
    let data = Data::new();
    let (packed, plain) =
        (std::fs::read(data.root().join(IMAGES)).unwrap(), unpacked(&data, IMAGES));
    let assert_says = |problem: &str| {
        let message = prepare_data("mnist_odenet", data.root()).unwrap_err().to_string();
        assert!(
            [IMAGES, problem, "https://"].iter().all(|part| message.contains(part)),
            "{message}"
        );
    };
    assert_says("is missing");
    std::fs::write(data.root().join(IMAGES), &packed[..packed.len() / 2]).unwrap();
    assert_says("is truncated");
    data.write(IMAGES, &plain[..1000]);
    assert_says("holds 1 of 8 records");
    data.write(IMAGES, b"<html>Not found</html>");
    assert_says("header");
}

#[test]
fn a_patient_without_a_record_is_named() {
    let data = Data::new();
    let outcomes =
        std::fs::read_to_string(data.root().join("physionet2012/Outcomes-a.txt")).unwrap();
    data.write("physionet2012/Outcomes-a.txt", format!("{outcomes}999,6,1,5,-1,0\n").as_bytes());
    let message = prepare_data("physionet", data.root()).unwrap_err().to_string();
    assert!(message.contains("set-a.tar.gz: record 999 is missing"), "{message}");
}

#[test]
fn parts_are_apart_and_a_limit_samples_after_the_split() {
    let data = Data::new();
    let parts = |train| {
        let task = data.task(&training("{name: physionet, split: {validation: 0.25}}", train));
        [Part::Train, Part::Validation, Part::Test]
            .map(|part| task.parts().samples(part).iter().copied().collect::<HashSet<_>>())
    };
    let (whole, limited) = (parts("epochs: 1"), parts("train_limit: 5"));
    assert_eq!(whole.each_ref().map(HashSet::len), [18, 6, 6]);
    assert_eq!(whole.iter().flatten().collect::<HashSet<_>>().len(), 30);
    assert!(limited[0].len() == 5 && limited[0].is_subset(&whole[0]) && limited[1..] == whole[1..]);
}

#[test]
fn a_validation_split_adds_its_metrics() {
    let report = report(
        "{name: point_cloud, split: {validation: 0.5}}",
        "epochs: 1, evaluate_every: 1",
        "as_trained",
    );
    let metrics = &report.evaluations[0].metrics;
    assert_ne!(metrics["loss"], metrics["validation.loss"]);
    assert_eq!(
        [report.curve[0]["test.loss"], report.curve[0]["validation.loss"]],
        [metrics["loss"], metrics["validation.loss"]]
    );
}

#[test]
fn the_real_datasets_have_their_published_sizes() {
    let Some(root) = std::env::var_os("ODESWEEP_DATA") else { return };
    let arrays =
        |task| Arrays::from_bytes(&prepare_data(task, root.as_ref()).unwrap().unwrap()).unwrap();
    assert_eq!(arrays("mnist_odenet").get::<u32>("sizes").unwrap(), [60_000, 10_000]);
    let physionet = arrays("physionet");
    let deaths = physionet.get::<u8>("deaths").unwrap();
    assert_eq!((deaths.len(), deaths.iter().filter(|&&death| death == 1).count()), (4000, 554));
    // All rows, less the ids and the repeats.
    assert_eq!(physionet.get::<f32>("values").unwrap().len(), 1_757_980 - 4000 - 3744);
}
