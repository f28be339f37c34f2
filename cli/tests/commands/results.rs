//! `odesweep report` and `odesweep export`.

use std::{fs, io, thread};

use crate::project::{Process, Project, SMALL};

#[test]
fn export_has_a_row_for_each_evaluation_in_every_format() {
    let project = Project::with(SMALL);
    project.run("");
    let table = project.odesweep("export small").exits(0).stdout;
    let mut table = csv::Reader::from_reader(table.as_bytes());
    for column in ["training", "seed", "status", "model", "parameters", "nfe", "accuracy"] {
        assert!(table.headers().unwrap().iter().any(|header| header == column), "{column}");
    }
    assert_eq!((table.records().count(), project.rows("small").len()), (4, 4));

    project.odesweep("export small --format parquet").exits(0).says("small.parquet");
    assert!(fs::read(project.path("small.parquet")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn report_covers_the_newest_revision_unless_told_otherwise() {
    let project = Project::with(SMALL);
    let first = project.run("");
    let second = project.run("--set grid.model=[node,anode]").says("(revision 2)");
    assert_ne!(first.stdout, second.stdout);
    assert_eq!(project.odesweep("report small").exits(0).stdout, second.stdout);
    assert_eq!(project.odesweep("report small --revision 1").exits(0).stdout, first.stdout);
}

#[test]
fn folder_can_be_read_while_runs_come_and_go() {
    let project = Project::with(SMALL);
    let table = project.run("").stdout;
    thread::scope(|scope| {
        let runs = scope.spawn(|| (0..20).for_each(|_| drop(project.run(""))));
        while !runs.is_finished() {
            assert_eq!(project.odesweep("report small").exits(0).stdout, table);
        }
    });
}

#[test]
fn closed_pipe_ends_an_export_quietly() {
    let project = Project::with(SMALL);
    project.run("");
    for export in ["export small", "export small --format json", "export small --curves"] {
        let (_, closed) = io::pipe().unwrap();
        let ended = Process::start(project.command(export).stdout(closed)).wait().exits(0);
        assert_eq!(ended.stderr, "");
    }
}
