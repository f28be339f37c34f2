//! A failure spoils the GPU for its whole process, so this test has one to itself.

use std::panic::{AssertUnwindSafe, catch_unwind};

use odesweep_gpu::{Api, Elementwise, Gpu, Precision, Source};

#[test]
fn a_read_after_memory_ran_out_fails_and_says_so() {
    let Some(api) = Api::under_test() else { return };
    let gpu = Gpu::open(api, Precision::Float32).unwrap();
    let fill = |value| gpu.mapped(Elementwise::copy([1, 1, 1], Source::Number(value)));
    assert_eq!(gpu.download(&fill(1.0)), [1.0]);
    // A terabyte, in buffers that are each more than Mesa allows.
    let _buffers: Vec<_> = (0..64).map(|_| gpu.empty(u32::MAX as usize)).collect();
    let failure = catch_unwind(AssertUnwindSafe(|| gpu.download(&fill(2.0)))).unwrap_err();
    let message = failure.downcast::<String>().unwrap();
    assert!(
        message.contains("the GPU failed") && message.contains("can't allocate buffer"),
        "{message}"
    );
}
