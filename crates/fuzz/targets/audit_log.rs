//! Each line of any text is an audit event or not. Replaying it stores nothing, and finds no difference between two
//! servers that are the same.
#![no_main]

use kadmit_analysis::{
    diff::Pair,
    impact::{AuditReplay, ImpactBuilder, Study},
    simulation::Simulation,
};
use std::sync::LazyLock;

static CLUSTER: LazyLock<Simulation> = LazyLock::new(kadmit_fuzz::cluster);

libfuzzer_sys::fuzz_target!(|input: &str| {
    let before = CLUSTER.fork();
    let after = CLUSTER.fork();
    let study = Study::new(Pair { from: &before, to: &after }, None);
    let mut builder = ImpactBuilder::new(&study);
    let mut replay = AuditReplay::default();
    for line in input.lines() {
        if replay.add_line(line, &mut builder).is_err() {
            break;
        }
    }
    replay.finish(&mut builder);

    assert!(builder.finish(None, &[]).affected.is_empty());
    assert_eq!(after.server.store().revision(), CLUSTER.server.store().revision());
});
