//! What a kernel is given, on the host and in the kernel.
//!
//! Every kernel takes lists of buffers, numbers and sizes. Its plan, which is fixed when it is
//! compiled, says which is which. Whatever changes from step to step must be in the lists.

use cubecl::prelude::*;

use crate::kernels::Plan;
use crate::{Buffer, Gpu, Traffic};

/// The units in every cube.
pub(crate) const UNITS: usize = 256;

/// Each method adds to a list, and gives the place in it.
#[derive(Default)]
pub(crate) struct Launch<'a> {
    /// Each with whether it is written.
    pub(crate) buffers: Vec<(&'a Buffer, bool)>,
    pub(crate) numbers: Vec<f32>,
    pub(crate) sizes: Vec<u32>,
}

impl<'a> Launch<'a> {
    pub(crate) fn read(&mut self, buffer: &'a Buffer) -> usize {
        let known = self.buffers.iter().position(|(known, _)| std::ptr::eq(*known, buffer));
        known.unwrap_or_else(|| {
            self.buffers.push((buffer, false));
            self.buffers.len() - 1
        })
    }

    pub(crate) fn write(&mut self, buffer: &'a Buffer) -> usize {
        let place = self.read(buffer);
        self.buffers[place].1 = true;
        place
    }

    pub(crate) fn number(&mut self, number: f32) -> usize {
        self.numbers.push(number);
        self.numbers.len() - 1
    }

    pub(crate) fn sizes<const N: usize>(&mut self, sizes: [usize; N]) -> usize {
        self.sizes.extend(sizes.map(|size| u32::try_from(size).expect("an index fits 32 bits")));
        self.sizes.len() - N
    }

    /// A few more cubes than asked for may run, and must do nothing.
    pub(crate) fn run(self, gpu: &Gpu, plan: Plan, cubes: usize) {
        gpu.traffic.update(|traffic| Traffic { launches: traffic.launches + 1, ..traffic });
        let kernel = Kernel {
            plan,
            is_written: self.buffers.iter().map(|&(_, is_written)| is_written).collect(),
            numbers: self.numbers.len(),
            sizes: self.sizes.len(),
        };
        #[cfg(feature = "cuda")]
        crate::cuda_source::keep(&kernel);
        gpu.queue.launch(kernel, self, cubes);
    }
}

/// A [`Launch`] as its kernel sees it.
#[derive(CubeType)]
pub(crate) struct Arguments {
    buffers: Sequence<Array<f32>>,
    numbers: Sequence<f32>,
    sizes: Sequence<u32>,
}

#[cube]
impl Arguments {
    pub(crate) fn load(&self, #[comptime] buffer: usize, index: usize) -> f32 {
        self.buffers.index(buffer)[index]
    }

    pub(crate) fn store(&mut self, #[comptime] buffer: usize, index: usize, value: f32) {
        let array = self.buffers.index_mut(buffer);
        array[index] = value;
    }

    pub(crate) fn number(&self, #[comptime] place: usize) -> f32 {
        *self.numbers.index(place)
    }

    pub(crate) fn size(&self, #[comptime] first: usize, #[comptime] offset: usize) -> usize {
        *self.sizes.index(comptime!(first + offset)) as usize
    }
}

/// All that decides a kernel's code.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) struct Kernel {
    plan: Plan,
    is_written: Vec<bool>,
    numbers: usize,
    sizes: usize,
}

impl Kernel {
    pub(crate) fn settings() -> KernelSettings {
        KernelSettings::default().cube_dim(CubeDim::new_1d(UNITS as u32))
    }
}

impl KernelMetadata for Kernel {
    fn id(&self) -> KernelId {
        KernelId::new::<Self>().cube_dim(CubeDim::new_1d(UNITS as u32)).info(self.clone())
    }

    fn address_type(&self) -> StorageType {
        AddressType::U32.unsigned_type()
    }
}

impl CubeKernel for Kernel {
    fn define(&self) -> KernelDefinition {
        let mut builder = KernelBuilder::default();
        AddressType::U32.register(&mut builder.scope);
        let array = ArrayCompilationArg { inplace: None };
        let buffers = sequence(&mut builder, self.is_written.len(), |builder, place| {
            match self.is_written[place] {
                true => Array::<f32>::expand_output(&array, builder),
                false => <Array<f32> as LaunchArg>::expand(&array, builder),
            }
        });
        let numbers = sequence(&mut builder, self.numbers, |builder, _| f32::expand(&(), builder));
        let sizes = sequence(&mut builder, self.sizes, |builder, _| u32::expand(&(), builder));
        self.plan.clone().expand(&mut builder.scope, ArgumentsExpand { buffers, numbers, sizes });
        builder.build(Self::settings().kernel_name(self.plan.name()))
    }
}

fn sequence<T: CubeType>(
    builder: &mut KernelBuilder,
    len: usize,
    item: impl Fn(&mut KernelBuilder, usize) -> T::ExpandType,
) -> SequenceExpand<T> {
    let mut sequence = Sequence::__expand_new(&mut builder.scope);
    for place in 0..len {
        let item = item(builder, place);
        sequence.__expand_push_method(&mut builder.scope, item);
    }
    sequence
}
