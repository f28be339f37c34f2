use crate::table;

const SWEEP: &str = "{name: test, task: point_cloud, seeds: 2, grid: {model: [node, anode]}}";

#[test]
fn table_names_the_rows_whose_adjoint_lost_the_trajectory() {
    let notes = table(SWEEP, |labels, seed| {
        let is_lost = labels["model"] == "anode" && seed == 1;
        Ok(vec![("reconstruction_error", if is_lost { 2.5 } else { 0.01 })])
    })
    .notes;
    assert!(
        notes.len() == 2 && notes[1].contains("wrong in \"anode\"") && notes[1].contains("2.5"),
        "{notes:?}"
    );
}

#[test]
fn table_says_once_how_its_data_falls_short() {
    let limited = SWEEP.replace("seeds: 2", "seeds: 2, train: {test_limit: 5}");
    let notes =
        table(&limited, |_, _| Ok(vec![("dataset_fraction", 0.9999), ("binarized_by_seed", 1.0)]))
            .notes;
    assert_eq!(notes.len(), 4, "{notes:?}");
    for (note, words) in
        notes[1..].iter().zip(["test_limit", "subset: 99.9%", "binarised by a seed"])
    {
        assert!(note.contains(words), "{note}");
    }
}

#[test]
fn table_says_when_a_flows_score_is_no_likelihood() {
    let notes = |train| {
        table(&format!("{{name: t, task: cnf_circles, train: {{{train}}}}}"), |_, _| Ok(Vec::new()))
            .notes
    };
    assert_eq!(notes("model: node").len(), 1);
    assert!(notes("model: anode")[1].contains("upper bound"));
    assert!(notes("solver: euler")[1].contains("fixed steps"));
}
