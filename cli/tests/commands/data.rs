//! Fetching and verifying datasets. Every download here is from a mirror on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crate::project::{Ended, Process, Project};

const SILVERBOX: &str = "name: box\ntask: {name: silverbox, window: 4}\ntrain: {solver: rk4}";
const RECORD: &str = "data/silverbox/SNLS80mV.csv";

fn record() -> String {
    format!(
        "\"V1\",\"V2\",\n{}",
        (0..2000).map(|i| format!("0.00{},0.00{},\n", i % 7, i % 5)).collect::<String>()
    )
}

/// What a mirror does with one request.
#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Honest,
    BreakOffHalfway,
    IgnoreRange,
    NotFound,
}

struct Mirror {
    address: String,
    /// The path and the first byte of each request.
    requests: Receiver<(String, usize)>,
}

impl Mirror {
    /// Gives these replies in turn, with the contents that `file` gives for each path.
    fn start(replies: &'static [Reply], file: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let (listener, (sender, requests)) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let address = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for (&reply, stream) in replies.iter().zip(listener.incoming().flatten()) {
                let head = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                let start = head.iter().find_map(|line| {
                    line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok()
                });
                sender.send((path.to_owned(), start.unwrap_or(0))).ok();
                respond(stream, reply, start, &file(path)).ok();
            }
        });
        Self { address, requests }
    }

    fn serve(&self, project: &Project, arguments: &str) -> Ended {
        let mut command =
            project.command(&format!("{arguments} --data data --mirror {}", self.address));
        Process::start(command.env("ODESWEEP_OFFLINE", "0").env("NO_PROXY", "127.0.0.1")).wait()
    }

    fn starts(&self) -> Vec<usize> {
        self.requests.try_iter().map(|(_, start)| start).collect()
    }
}

fn respond(
    mut stream: TcpStream,
    reply: Reply,
    start: Option<usize>,
    file: &[u8],
) -> std::io::Result<()> {
    let (status, body) = match start.filter(|_| reply != Reply::IgnoreRange) {
        _ if reply == Reply::NotFound => ("404 Not Found".to_owned(), &b"<html>"[..]),
        Some(start) => {
            let range = format!("{start}-{}/{}", file.len() - 1, file.len());
            (format!("206 Partial Content\r\nContent-Range: bytes {range}"), &file[start..])
        }
        None => ("200 OK".to_owned(), file),
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )?;
    stream.write_all(if reply == Reply::BreakOffHalfway { &body[..body.len() / 2] } else { body })
}

#[test]
fn broken_download_resumes_where_it_stopped() {
    let project = Project::with(SILVERBOX);
    let mirror = Mirror::start(&[Reply::BreakOffHalfway, Reply::Honest], |_| record().into());
    mirror.serve(&project, "data fetch silverbox").exits(1).says("resumes");
    assert!(!project.path(RECORD).exists());
    mirror.serve(&project, "data fetch silverbox").exits(0).prints("subset: 1.5%");
    assert_eq!(mirror.starts(), [0, record().len() / 2]);
    assert_eq!(fs::read_to_string(project.path(RECORD)).unwrap(), record());
}

#[test]
fn download_starts_again_if_the_server_cannot_resume() {
    let project = Project::with(SILVERBOX);
    let replies = &[Reply::BreakOffHalfway, Reply::IgnoreRange, Reply::IgnoreRange];
    let mirror = Mirror::start(replies, |_| record().into());
    mirror.serve(&project, "data fetch silverbox").exits(1);
    mirror.serve(&project, "data fetch silverbox").exits(0);
    assert_eq!(fs::read_to_string(project.path(RECORD)).unwrap(), record());
}

#[test]
fn error_page_or_wrong_checksum_leaves_no_file() {
    let project = Project::with(SILVERBOX);
    let mirror = Mirror::start(&[Reply::NotFound, Reply::Honest], |_| b"not digits".into());
    mirror
        .serve(&project, "data fetch mnist")
        .exits(1)
        .says("404")
        .says("train-images-idx3-ubyte.gz");
    mirror.serve(&project, "data fetch mnist").exits(1).says("published checksum");
    assert_eq!(project.path("data/mnist").read_dir().unwrap().count(), 0);
}

#[test]
fn run_fetches_once_says_that_it_has_a_subset_and_keeps_its_series() {
    let (project, mirror) =
        (Project::with(SILVERBOX), Mirror::start(&[Reply::Honest; 2], |_| record().into()));
    for _ in 0..2 {
        mirror
            .serve(&project, "run sweep.yaml --device cpu")
            .exits(0)
            .prints("The data is a subset");
    }
    assert_eq!(
        mirror.requests.try_iter().collect::<Vec<_>>(),
        [("/silverbox/SNLS80mV.csv".to_owned(), 0)]
    );
    project
        .odesweep("export box --series")
        .exits(0)
        .prints("training,epoch,series,index,value")
        .prints(",1,norm,3,");
    assert!(!project.odesweep("export box --curves").exits(0).stdout.contains("norm"));
    assert_eq!(project.rows("box")[0]["status"], "succeeded");
}

#[test]
fn dataset_with_no_address_gets_instructions() {
    let project = Project::with(SILVERBOX);
    for command in ["run sweep.yaml", "data fetch silverbox"] {
        project.odesweep(command).exits(2).says("nonlinearbenchmark.org").says("SNLS80mV.csv");
    }
}

#[test]
fn list_and_verify_tell_a_subset_from_damage() {
    let project = Project::with(SILVERBOX);
    let state = || {
        let list = project.odesweep("data list --data data").exits(0).stdout;
        list.lines()
            .find_map(|line| line.strip_prefix("silverbox")?.split_whitespace().next())
            .unwrap()
            .to_owned()
    };
    assert_eq!(state(), "absent");
    project.odesweep("data verify --data data").exits(2).says("holds no dataset");
    fs::create_dir_all(project.path("data/silverbox")).unwrap();
    fs::write(project.path(RECORD), record()).unwrap();
    assert_eq!(state(), "subset");
    project.odesweep("data verify --data data").exits(0).prints("subset");
    fs::write(project.path(RECORD), record() + "0.001,0.0").unwrap();
    assert_eq!(state(), "damaged");
    project.odesweep("data verify --data data").exits(2).says("SNLS80mV.csv: line 2002");
}

#[test]
fn real_mnist_passes_its_checksums_until_a_byte_changes() {
    let Some(root) = std::env::var_os("ODESWEEP_DATA").map(PathBuf::from) else { return };
    let mirror =
        Mirror::start(&[Reply::Honest; 4], move |path| fs::read(root.join(&path[1..])).unwrap());
    let project = Project::with(SILVERBOX);
    mirror.serve(&project, "data fetch mnist").exits(0).prints("checksum: 4.");

    // gzip's header holds a time, which no decoder checks.
    let labels = project.path("data/mnist/t10k-labels-idx1-ubyte.gz");
    let mut bytes = fs::read(&labels).unwrap();
    bytes[4] ^= 1;
    fs::write(labels, bytes).unwrap();
    project.odesweep("data verify mnist --data data").exits(2).says("t10k-labels").says("checksum");
}

#[test]
fn plan_notes_a_tolerance_that_the_dtype_cannot_resolve() {
    Project::with("name: fine\ntask: walker2d")
        .odesweep("plan sweep.yaml")
        .exits(0)
        .prints("float32 can resolve");
}
