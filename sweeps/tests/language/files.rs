use std::time::{Duration, Instant};

use odesweep_sweeps::{MAX_FILE_BYTES, Problem};

use crate::{FIVE_AXES, assert_refused, cloud, only_settings, parse, parse_with, trainings};

#[test]
fn byte_order_mark_and_crlf_change_nothing() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(trainings(&windows(FIVE_AXES)), trainings(FIVE_AXES));
    assert_refused(&windows(&cloud("train:\n  epoch: 3\n")), "epoch", "did you mean `epochs`?");
}

#[test]
fn names_are_read_in_any_case() {
    let shouted =
        "{name: test, task: Point_Cloud, train: {solver: Dopri5, model: GHBNODE, end: Overshoot}}";
    assert_eq!(
        trainings(shouted),
        trainings(&cloud("train: {solver: dopri5, model: ghbnode, end: overshoot}"))
    );
}

#[test]
fn every_spelling_of_a_number_is_one_number() {
    let sweep = parse(&cloud(
        "grid: {tolerance: [1e-5, 1.0E-5, 0.00001, '1e-5'], epochs: [1000, 1e3, 1_000, 1000.0]}",
    ));
    assert_eq!(sweep.plan().trainings, 1);
    assert_eq!(
        parse(&cloud("grid: {regularizer: {name: l1, weight: [0, -0.0, 0.0]}}")).plan().trainings,
        1
    );
}

#[test]
fn merge_key_brings_what_the_mapping_does_not_set_itself() {
    let merged =
        cloud("grid: &short {epochs: 3, batch_size: 7}\ninclude:\n  - {epochs: 5, <<: *short}");
    let plain = cloud("grid: {epochs: [3, 5], batch_size: 7}");
    assert_eq!(trainings(&merged), trainings(&plain));
}

#[test]
fn mistake_behind_an_alias_is_found_at_its_anchor() {
    let text = cloud("grid: {solver: &s {name: euler, stepp: 1}}\nevaluate: {integrator: *s}");
    assert_refused(&text, "stepp", "did you mean `step`?");
}

#[test]
fn section_whose_lines_are_all_commented_out_is_empty() {
    assert_eq!(
        only_settings(&cloud("train:\n#  epochs: 1\ngrid:\nexclude:\n")),
        only_settings(&cloud(""))
    );
}

#[test]
fn duplicate_key_is_refused() {
    assert_refused(
        &cloud("train:\n  epochs: 1\n  epochs: 2"),
        "epochs",
        "the key `epochs` is given twice",
    );
}

#[test]
fn what_is_not_a_sweep_is_refused() {
    assert_refused(&cloud("train:\n\tepochs: 1"), "\t", "invalid YAML");
    assert_refused("- name", "- name", "`a sweep` must be a mapping, not a list");
    assert_refused("task: point_cloud", "task", "a sweep needs `name`");
    assert_refused("name: test", "name", "a sweep needs `task`");
    assert!(parse_with("", &[]).unwrap_err().to_string().contains("needs `name`"));
    assert!(matches!(
        *parse_with(&cloud("---\nname: second"), &[]).unwrap_err().problem,
        Problem::Syntax(_)
    ));
}

/// The limit is loose, so that an unoptimised build on a busy machine passes and anything quadratic fails.
#[track_caller]
fn quick_refusal(text: &str) -> Problem {
    let start = Instant::now();
    let error = parse_with(text, &[]).unwrap_err();
    assert!(start.elapsed() < Duration::from_secs(10));
    *error.problem
}

#[test]
fn oversized_file_is_refused_unread() {
    assert_eq!(quick_refusal(&cloud(&"#".repeat(MAX_FILE_BYTES))), Problem::FileTooLarge);
}

#[test]
fn alias_bomb_is_refused_before_it_expands() {
    let level =
        |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    let many: String = (1..12).map(level).collect();
    assert_eq!(quick_refusal(&format!("a0: &a0 x\n{many}")), Problem::AliasBomb);
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(500_000), "*a, ".repeat(10_000));
    assert_eq!(quick_refusal(&long), Problem::AliasBomb);
}

#[test]
fn deep_brackets_are_refused_before_they_are_parsed() {
    assert!(matches!(quick_refusal(&"[".repeat(MAX_FILE_BYTES)), Problem::Syntax(_)));
}

#[test]
fn too_many_trainings_are_refused_before_any_is_expanded() {
    let thousand = format!("{:?}", (1..=1000).collect::<Vec<_>>());
    let too_many = |count| Problem::TooMany { what: "trainings", count, limit: 10_000_000 };
    let crossed = format!("seeds: 11\ngrid: {{epochs: &n {thousand}, batch_size: *n}}");
    assert_eq!(quick_refusal(&cloud(&crossed)), too_many(11_000_000));
    let conditional = format!(
        "train: {{schedule: {{name: exponential, factor: &n {thousand}, every: *n, floor: *n}}}}"
    );
    assert_eq!(quick_refusal(&cloud(&conditional)), too_many(1_000_000_000));
    let overflowing =
        "batch_size test_batch_size max_steps max_nfe clip step".replace(' ', ": *n, ");
    assert_eq!(
        quick_refusal(&cloud(&format!("grid: {{epochs: &n {thousand}, {overflowing}: *n}}"))),
        too_many(u64::MAX)
    );
}

#[test]
fn examples_in_the_documentation_are_valid() {
    let pages = [
        include_str!("../../../docs/sweeps.md"),
        include_str!("../../../docs/reports.md"),
        include_str!("../../../docs/plots.md"),
    ];
    let examples = pages.iter().flat_map(|page| page.split("```yaml").skip(1));
    let trainings =
        examples.map(|example| parse(example.split("```").next().unwrap()).plan().trainings);
    assert_eq!(trainings.collect::<Vec<_>>(), [8, 5, 54, 3, 15, 15]);
}

#[test]
fn resources_are_read_and_change_no_training() {
    let text = crate::cloud("resources: {gpu: true, memory: 1.5}");
    let sweep = crate::parse_with(&text, &["resources.exclusive=true"]).unwrap();
    let expected = odesweep_sweeps::Resources { gpu: true, memory_mib: 1536, exclusive: true };
    assert_eq!(sweep.resources(), expected);
    assert_eq!(crate::trainings(&text), crate::trainings(&crate::cloud("")));
}
