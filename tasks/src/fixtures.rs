//! For tests: trainings from a line of YAML, and small made-up datasets in the published formats.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use flate2::write::GzEncoder;
use odesweep_sweeps::{PlannedTraining, Registry, Sweep, Training};
use rand::RngExt;
use tempfile::TempDir;

use crate::data::physionet::VARIABLES;
use crate::data::{Arrays, prepare_data};
use crate::random::{Purpose, stream};
use crate::tasks::{self, Task};

pub(crate) const MODELS: [&str; 7] =
    ["node", "anode", "sonode", "hbnode", "ghbnode", "nesterov", "gnesterov"];

/// The first training of a sweep, given the inside of its `train` and its list of integrators.
pub(crate) fn planned(task: &str, train: &str, integrators: &str) -> PlannedTraining {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::builtin);
    let text = format!(
        "name: test\ntask: {task}\ntrain: {{{train}}}\nevaluate:\n  integrator: [{integrators}]"
    );
    let sweep =
        Sweep::parse(&text, &[], &REGISTRY).unwrap_or_else(|error| panic!("{text}\n{error}"));
    sweep.trainings().next().unwrap()
}

pub(crate) fn training(task: &str, train: &str) -> Training {
    planned(task, train, "as_trained").training
}

/// A data folder with every dataset.
pub(crate) struct Data(TempDir);

impl Data {
    pub(crate) fn new() -> Self {
        let data = Self(TempDir::new().unwrap());
        data.add_mnist();
        data.add_physionet();
        data
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    /// The file that a worker would be sent for a training.
    pub(crate) fn prepared(&self, training: &Training) -> Option<PathBuf> {
        let name = &training.settings.task.name;
        let (blob, path) =
            (prepare_data(name, self.root()).unwrap()?, self.root().join(format!("{name}.blob")));
        std::fs::write(&path, blob).unwrap();
        Some(path)
    }

    pub(crate) fn task(&self, training: &Training) -> Box<dyn Task> {
        let blob = prepare_data(&training.settings.task.name, self.root()).unwrap();
        tasks::build(
            &training.settings,
            blob.map(|blob| Rc::new(Arrays::from_bytes(&blob).unwrap())),
        )
        .unwrap()
    }

    /// Writes a file, through gzip if its name says so.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.root().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file: Box<dyn std::io::Write> = Box::new(std::fs::File::create(path).unwrap());
        if name.ends_with(".gz") {
            file = Box::new(GzEncoder::new(file, flate2::Compression::fast()));
        }
        file.write_all(bytes).unwrap();
    }

    /// Noise, brighter the higher the label.
    fn add_mnist(&self) {
        let mut rng = stream(0, Purpose::Data, [0, 0]);
        for (set, count) in [("train", 8), ("t10k", 6)] {
            let header = |words: &[u32]| {
                words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>()
            };
            let (mut images, mut labels) = (header(&[2051, count, 28, 28]), header(&[2049, count]));
            for label in (0..count as u8).map(|i| i % 10) {
                labels.push(label);
                images.extend((0..28 * 28).map(|_| 20 * label + rng.random_range(0..70)));
            }
            self.write(&format!("mnist/{set}-images-idx3-ubyte.gz"), &images);
            self.write(&format!("mnist/{set}-labels-idx1-ubyte.gz"), &labels);
        }
    }

    fn add_physionet(&self) {
        let (mut rng, mut archive) =
            (stream(1, Purpose::Data, [0, 0]), tar::Builder::new(Vec::new()));
        let mut outcomes =
            "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n".to_owned();
        for id in 100..130 {
            writeln!(outcomes, "{id},6,1,5,-1,{}", id % 2).unwrap();
            let mut text =
                format!("Time,Parameter,Value\n00:00,RecordID,{id}\n00:00,Age,{}\n", id - 60);
            for hour in (3..48).step_by(11) {
                let (minute, variable) =
                    (rng.random_range(0..3), VARIABLES[rng.random_range(5..9)]);
                writeln!(
                    text,
                    "{hour:02}:{minute:02},{variable},{:.1}",
                    rng.random_range(1.0..9.0)
                )
                .unwrap();
            }
            let mut header = tar::Header::new_ustar();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("set-a/{id}.txt"), text.as_bytes()).unwrap();
        }
        self.write("physionet2012/Outcomes-a.txt", outcomes.as_bytes());
        self.write("physionet2012/set-a.tar.gz", &archive.into_inner().unwrap());
    }
}
