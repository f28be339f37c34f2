//! The sweeps that ship with odesweep.

/// A sweep that `odesweep new` can write.
#[derive(Debug, Clone, Copy)]
pub struct Bundled {
    /// Its name, and its file's without `.yaml`.
    pub name: &'static str,
    /// Its text.
    pub yaml: &'static str,
    /// The name and the text of each file that it needs beside it.
    pub files: &'static [(&'static str, &'static str)],
}

impl Bundled {
    /// The first sentence of the comment that it starts with.
    pub fn summary(&self) -> String {
        let comment = self.yaml.lines().map_while(|line| line.strip_prefix("# "));
        let comment = comment.collect::<Vec<_>>().join(" ");
        let sentence = comment.split_once(". ").map_or(&*comment, |(first, _)| first);
        sentence.trim_end_matches('.').to_owned()
    }
}

macro_rules! bundled {
    ($name:literal $(, $file:literal)*) => {
        Bundled {
            name: $name,
            yaml: include_str!(concat!("../", $name, ".yaml")),
            files: &[$(($file, include_str!(concat!("../", $file)))),*],
        }
    };
}

/// All of them.
pub const BUNDLED: &[Bundled] = &[
    bundled!("quickstart"),
    bundled!("series", "pendulums.csv"),
    bundled!("search"),
    bundled!("torchdiffeq", "spiral.py"),
    bundled!("dise-mnist"),
    bundled!("dise-physionet"),
    bundled!("dise-cnf"),
    bundled!("nesterov-silverbox"),
    bundled!("nesterov-point-cloud"),
    bundled!("nesterov-mnist"),
    bundled!("nesterov-cifar10"),
    bundled!("nesterov-walker2d"),
    bundled!("nesterov-human-activity"),
    bundled!("nesterov-ffjord"),
    bundled!("nesterov-stability"),
    bundled!("nesterov-factor"),
    bundled!("nesterov-direct"),
    bundled!("nesterov-seminorm"),
];
