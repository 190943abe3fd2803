use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::model::sample::{self, MS};

fn page(job: Snapshot, timeline: Timeline) -> String {
    let mut bytes = Vec::new();
    write(&[(job, timeline)], &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn data(page: &str) -> Value {
    let rest = page.split_once("application/json\">").unwrap().1;
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_findings_are_the_models() {
    let job = sample::halo(4, 10);
    let finding = crate::model::findings::of(&job).remove(0);
    assert!(page(job, Timeline::default()).contains(&Text(&finding.text).to_string()));
}

#[test]
fn each_step_shows_its_own_interval() {
    let after = |seconds: u64, mpi_ms: u64| {
        sample::job(1, |_, rank| {
            rank.elapsed(seconds * 1000 * MS).calls("MPI_Recv", 1, 1, mpi_ms * MS, 8)
        })
    };
    let readings = [after(1, 100), after(2, 900), after(4, 900)];
    let mut timeline = Timeline::default();
    for (index, seen) in readings.iter().enumerate() {
        timeline.push(&readings[2], readings[..index].last(), seen);
    }
    let found = timeline.json();
    assert_eq!(found["edges"], json!([0.0, 1.0, 2.0, 4.0]));
    // 125, 1000 and 0 thousandths of 80%.
    assert_eq!(found["metrics"][0]["cells"], "3hrs00");
}

#[test]
fn a_dense_matrix_is_joined_into_blocks_that_keep_its_total() {
    let job = sample::job(400, |_, rank| (0..400).fold(rank, |rank, to| rank.sent(to, 1, 8)));
    let matrix = &data(&page(job, Timeline::default()))["matrix"];
    let messages = matrix["messages"].as_str().unwrap().split(',');
    assert_eq!(messages.map(|it| it.parse::<u64>().unwrap()).sum::<u64>(), 400 * 400);
    assert_eq!(matrix["blockRanks"], 2);
}

proptest! {
    #![proptest_config(sample::seeded(32))]

    #[test]
    fn no_name_adds_a_tag_or_leaves_an_attribute(name in "(</script>|<!--|<b>|\"|&|=){1,4}") {
        let named = |name: &str| {
            let job = sample::job(2, |_, rank| {
                let rank = rank.calls(name, 1, 1, MS, 8).section(name, 1, MS).with(|rank| {
                    (rank.sections[0].flops, rank.sections[0].bytes) = (1.0, 1.0);
                });
                rank.identity(|it| [it.tag, it.host, it.library] = [name; 3].map(Into::into))
            });
            page(job, Timeline::default())
        };
        let (page, plain) = (named(&name), named("plain"));
        prop_assert_eq!(&data(&page)["sections"][0]["name"], &name);
        let markup = |page: &str| page.split("json\">").next().unwrap().matches('"').count();
        prop_assert_eq!(markup(&page), markup(&plain));
        prop_assert_eq!(page.matches('<').count(), plain.matches('<').count());
    }
}
