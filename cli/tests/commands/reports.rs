//! Reports, archives and the dashboard's guard. `.ci/pages` puts them through a browser and LaTeX.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use crate::cluster::{SUBMIT, start_coordinator};
use crate::project::{Project, SMALL, until};

const DRAWN: &str = "
name: drawn
seeds: 2
train: {epochs: 2, evaluate_every: 1, task.record: series, train_limit: 64, field.width: 4}
grid: {task: [point_cloud, cnf_circles]}
report:
  columns: [loss]
  epoch: 1
  plots: [{y: loss}, {show: positions}, {show: density}]
";

#[test]
fn archive_rebuilds_the_whole_report_with_no_store() {
    let (project, elsewhere) = (Project::with(DRAWN), Project::with(""));
    project.run("");
    project.odesweep("archive drawn").exits(0);
    fs::copy(project.path("drawn.jsonl.gz"), elsewhere.path("a.gz")).unwrap();
    elsewhere.odesweep("report --archive a.gz --output out").exits(0).prints("from epoch 1");
    for file in
        ["report.html", "report.md", "report.tex", "table-1.csv", "plot-3.svg", "results.parquet"]
    {
        let first = fs::read(project.path(&format!(".odesweep/reports/drawn/{file}"))).unwrap();
        assert!(first == fs::read(elsewhere.path(&format!("out/{file}"))).unwrap(), "{file}");
    }
    elsewhere.odesweep("report --archive a.gz --format latex").exits(0).prints("\\toprule");

    let whole = fs::read(elsewhere.path("a.gz")).unwrap();
    fs::write(elsewhere.path("a.gz"), &whole[..whole.len() - 20]).unwrap();
    elsewhere.odesweep("report --archive a.gz").exits(2).says("cannot read a.gz");
    elsewhere.odesweep("report --archive sweep.yaml").exits(2).says("did not write it");
}

#[test]
fn dashboard_shows_and_does_nothing_without_the_token() {
    let project = Project::with(SMALL);
    let _coordinator = start_coordinator(&project, "coordinator");
    project.odesweep(SUBMIT).exits(0);
    until(|| project.path(".odesweep/dashboard.url").exists());
    let link = fs::read_to_string(project.path(".odesweep/dashboard.url")).unwrap();
    let (address, key) = link.trim().trim_start_matches("http://").split_once('/').unwrap();
    let ask = |request: &str, body: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        let form = format!(
            "content-type: application/x-www-form-urlencoded\r\ncontent-length: {}",
            body.len()
        );
        write!(stream, "{request} HTTP/1.0\r\n{form}\r\n\r\n{body}").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    let log_in = |file: &str| {
        let access: serde_json::Value =
            fs::read_to_string(project.path(file)).unwrap().parse().unwrap();
        ask("POST /", &format!("token={}", access["token"].as_str().unwrap()))
    };

    let wrong = format!("/{}/", "0".repeat(32));
    let refused = [
        format!("GET {wrong}"),
        format!("GET {wrong}sweeps/small/"),
        format!("POST {wrong}sweeps/small/cancel"),
    ];
    for answer in refused
        .map(|request| ask(&request, ""))
        .into_iter()
        .chain([log_in(".odesweep/worker-access.json")])
    {
        assert!(
            answer.contains(" 401 ") && !answer.contains("small") && !answer.contains(key),
            "{answer}"
        );
    }
    assert!(log_in(".odesweep/access.json").contains(&format!("location: /{key}")));
    assert!(ask(&format!("GET /{key}sweeps/small/"), "").contains("0 of 2; 2 pending"));
}
