//! What a sweep's trials need of a worker.

use serde::{Deserialize, Serialize};

use crate::error::Checked;
use crate::registry::Range;
use crate::yaml::Node;

/// The `resources` of a sweep. They decide where a trial runs, and are no part of its identity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// Whether only a slot with a GPU will do.
    pub gpu: bool,
    /// The main memory that a slot must have, in MiB. A file gives it in GiB.
    pub memory_mib: u64,
    /// Whether a trial has its device to itself.
    pub exclusive: bool,
}

impl Resources {
    pub(crate) fn parse(node: &Node) -> Checked<Self> {
        let [gpu, memory, exclusive] = node.fields("resources", ["gpu", "memory", "exclusive"])?;
        let flag = |node: Option<&Node>, key| node.map_or(Ok(false), |node| node.flag(key));
        let gib = memory.map_or(Ok(0.0), |node| Range::POSITIVE.check(node, "memory"))?;
        Ok(Self {
            gpu: flag(gpu, "gpu")?,
            memory_mib: (gib * 1024.0).ceil() as u64,
            exclusive: flag(exclusive, "exclusive")?,
        })
    }
}
