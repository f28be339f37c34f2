use std::collections::HashSet;
use std::io::Read;

use super::report;
use crate::data::Arrays;
use crate::fixtures::{Data, training};
use crate::parts::Part;
use crate::{Checksum, prepare_data};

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
        || ["mnist_odenet", "physionet"].map(|task| prepare_data(task, data.root(), None).unwrap());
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
        let message = prepare_data("mnist_odenet", data.root(), None).unwrap_err().to_string();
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
    let message = prepare_data("physionet", data.root(), None).unwrap_err().to_string();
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
    let arrays = |task| {
        Arrays::from_bytes(&prepare_data(task, root.as_ref(), None).unwrap().unwrap()).unwrap()
    };
    assert_eq!(arrays("mnist_odenet").get::<u32>("sizes").unwrap(), [60_000, 10_000]);
    let physionet = arrays("physionet");
    let deaths = physionet.get::<u8>("deaths").unwrap();
    assert_eq!((deaths.len(), deaths.iter().filter(|&&death| death == 1).count()), (4000, 554));
    // All rows, less the ids and the repeats.
    assert_eq!(physionet.get::<f32>("values").unwrap().len(), 1_757_980 - 4000 - 3744);
}

#[test]
fn the_real_walker_has_the_published_windows() {
    let Some(root) = std::env::var_os("ODESWEEP_DATA") else { return };
    let blob = prepare_data("walker2d", root.as_ref(), None).unwrap().unwrap();
    let settings = training("{name: walker2d, split: {validation: 0.1}}", "epochs: 1").settings;
    let task =
        crate::tasks::build(&settings, Some(Arrays::from_bytes(&blob).unwrap().into())).unwrap();
    let windows =
        [Part::Train, Part::Validation, Part::Test].map(|part| task.parts().samples(part).len());
    assert_eq!(windows, [9684, 1272, 1937]);
}

#[test]
fn cifar10_needs_only_the_batches_that_a_limit_reaches() {
    let data = Data::new();
    assert!(data.prepare("cifar10", Some(10_000)).is_ok());
    for samples in [Some(10_001), None] {
        let error = data.prepare("cifar10", samples).unwrap_err();
        assert!(error.is_missing && error.path.ends_with("data_batch_2.bin"), "{error}");
    }
    let held_out = training("{name: cifar10, split: {validation: 0.2}}", "train_limit: 9000");
    assert_eq!(held_out.settings.samples_needed(), Some(11_250));
}

#[test]
fn an_archive_is_the_same_data_as_its_members() {
    let data = Data::new();
    let prepare = || {
        [("walker2d", None), ("cifar10", Some(1))]
            .map(|(task, samples)| data.prepare(task, samples).unwrap())
    };
    let loose = prepare();
    let take = |folder: &str| {
        let paths: Vec<_> = data
            .root()
            .join(folder)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        paths.into_iter().map(|path| {
            let bytes = std::fs::read(&path).unwrap();
            std::fs::remove_file(&path).unwrap();
            (format!("inner/{}", path.file_name().unwrap().display()), bytes)
        })
    };
    let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in take("walker2d") {
        let file = zip.new_file(&name).compression_method(rawzip::CompressionMethod::Deflate);
        let (mut entry, config) = file.start().unwrap();
        let mut writer = config
            .wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        std::io::copy(&mut &bytes[..], &mut writer).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    data.write("walker2d/walker.zip", &zip.finish().unwrap());
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in take("cifar10") {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    data.write("cifar10/cifar-10-binary.tar.gz", &tar.into_inner().unwrap());
    assert!(prepare() == loose);
}

#[test]
fn a_file_that_was_cut_short_is_named() {
    let data = Data::new();
    for (task, file) in [
        ("cifar10", "test_batch.bin"),
        ("silverbox", "SNLS80mV.csv"),
        ("walker2d", "rollout_123.npy"),
        ("human_activity", "ConfLongDemo_JSI.txt"),
    ] {
        data.prepare(task, Some(1)).unwrap();
        let path = data.root().join(task).join(file);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, &bytes[..bytes.len() - 4]).unwrap();
        let error = data.prepare(task, Some(1)).unwrap_err();
        assert!(error.path == path && !error.is_missing, "{error}");
    }
}

#[test]
fn the_fixed_binarisation_is_preferred_and_must_be_whole() {
    let (data, line) = (Data::new(), format!("{}\n", "0 1 ".repeat(392)));
    let write = |set: &str, text: &str| {
        data.write(&format!("binarized_mnist/binarized_mnist_{set}.amat"), text.as_bytes())
    };
    write("train", &line.repeat(3));
    assert!(
        data.prepare("ffjord_vae", None).unwrap_err().path.ends_with("binarized_mnist_valid.amat")
    );
    write("valid", &line);
    write("test", &line[2..]);
    assert!(data.prepare("ffjord_vae", None).unwrap_err().problem.contains("line 1"));
    write("test", &line);
    let arrays = Arrays::from_bytes(&data.prepare("ffjord_vae", None).unwrap().unwrap()).unwrap();
    assert_eq!(arrays.get::<u32>("sizes").unwrap(), [3, 1, 1]);
    assert!(arrays.get::<f64>("binarized_by_seed").is_err());
}

#[test]
fn checksums_are_the_standard_ones() {
    let data = Data::new();
    let sums = [
        Checksum::Md5("900150983cd24fb0d6963f7d28e17f72"),
        Checksum::Sha1("a9993e364706816aba3e25717850c26c9cd0d89d"),
    ];
    for (text, expected) in [("abc", true), ("abd", false)] {
        data.write("file", text.as_bytes());
        assert_eq!(sums.map(|sum| sum.matches(&data.root().join("file")).unwrap()), [expected; 2]);
    }
}
