//! What keys and clicks do.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use spc_layout::snapshot::State;

use super::{Session, jobs, reading};
use crate::model::sample;
use crate::ui::keys::Effect;
use crate::ui::panes::Tab;
use crate::ui::reading::{Job, Reading};

/// The ranks in the table, from the top.
fn listed(session: &mut Session) -> Vec<u32> {
    let screen = session.screen();
    screen
        .lines()
        .filter(|line| line.contains(" running "))
        .filter_map(|line| line.split_whitespace().next()?.parse().ok())
        .collect()
}

#[test]
fn a_click_on_a_title_sorts_and_another_reverses() {
    let mut session = Session::new(jobs::halo(4));
    session.click("MPI             Msgs");
    assert_eq!(listed(session.shows("MPI▼")), [0, 2, 3, 1]);
    session.click("MPI▼");
    assert_eq!(listed(&mut session), [1, 0, 2, 3]);
    assert_eq!(listed(Session::new(jobs::halo(4)).press("s")), [3, 2, 1, 0]);
}

#[test]
fn a_filter_takes_ranges_or_words_and_keys_are_only_text_in_it() {
    let mut session = Session::new(jobs::halo(12));
    assert_eq!(listed(session.press("/1-3,10\n")), [1, 2, 3, 10]);
    assert_eq!(listed(session.press("\x1b/N02 run")), [4, 5, 6, 7]);
    session.press("q").shows("No row passes");
    assert_eq!(listed(session.press("\x1b")).len(), 12);
}

#[test]
fn the_cursor_stays_on_its_row_when_rows_come_and_go() {
    let mut session = Session::new(jobs::halo(200));
    session.press("⇲↑").shows("199/200");
    session.app.set_reading(jobs::halo(300));
    session.shows("199/300").press("\n").shows("Rank 198").press("→").shows("Rank 199");
    session.press("\x1b").shows("199/300");
}

#[test]
fn tables_switch_between_totals_rates_and_one_rank() {
    let mut session = Session::new(jobs::halo(4));
    session.press("F").shows(" 4000 ").press("t").shows("Calls/s").shows(" 400 ");
    session.press("tR↓o").shows("rank 1 only").shows(" 1000 ").shows("200 ms");
    session.press("o").shows(" 4000 ");
}

#[test]
fn a_large_job_has_rates_of_call_sites_once_they_are_asked_for() {
    let history = jobs::halo_history(1100, 2);
    let mut session = Session::new(reading(&history));
    session.press("Ft").shows("Functions · last 1.00 s").shows(" 110k ");
    assert!(session.press("St").shows("Call sites · whole run").app.request().details);
    let shown = Some(Arc::new(Job::new(history[1].clone(), &history[..1], true)));
    session.app.set_reading(Reading { shown, ..Reading::default() });
    session.shows("Call sites · last 1.00 s").shows(" 110k ");
}

#[test]
fn enter_leads_to_histograms_and_timelines() {
    let mut session = Session::new(jobs::halo(4));
    session.press("F\n").shows("p50 <= 8 B").press("\x1b").shows("1/3");
    session.press("C/bytes\n\n").shows("OMPI_SPC_BYTES_SENT_USER by rank").shows("400 KiB/s");
}

#[test]
fn pause_and_refresh_reach_the_feed() {
    let mut session = Session::new(jobs::halo(1));
    session.press("++").shows("every 250ms").press(" ").shows("PAUSED");
    let request = session.app.request();
    assert_eq!((request.paused, request.interval), (true, Duration::from_millis(250)));
    assert_eq!(session.click("quit"), Some(Effect::Quit));
}

#[test]
fn a_running_job_stays_on_screen_until_another_is_chosen() {
    let job = |tag: &str, state| {
        let job = sample::job(1, |_, rank| {
            rank.state(state).identity(|it| (it.tag, it.job_key) = (tag.into(), tag.into()))
        });
        Arc::new(Job::new(job, &[], false))
    };
    let mut reading = Reading { jobs: vec![job("old", State::Running)], ..Reading::default() };
    assert!(reading.show(None));
    reading.jobs.push(job("new", State::Running));
    assert!(!reading.show(None));
    reading.jobs[0] = job("old", State::Finished);
    assert!(reading.show(None));
    let chosen = Session::new(reading.clone()).shows("new:").press("J↓\n").app.request().job;
    assert!(reading.show(chosen.as_deref()));
    Session::new(reading).shows("old:");
}

#[test]
fn a_warning_goes_away() {
    let mut session = Session::new(jobs::halo(1));
    session.app.warn("skipped a file".into());
    session.shows("Warning: skipped a file");
    assert!(session.app.advance(Duration::from_secs(10)));
    session.lacks("Warning");
}

proptest! {
    #![proptest_config(sample::seeded(60))]

    /// A panic is the failure. Several keys may come between two draws, as when they are pasted.
    #[test]
    fn any_input_on_any_screen_leaves_a_dashboard(
        steps in prop::collection::vec((0..4usize, 0..130u16, 0..30u16, "[\n\t\x1b←→↑↓⇲smnrtoz/1?]{0,4}"), 6),
    ) {
        let lone = reading(&[sample::job(1, |_, rank| rank.counts_only())]);
        let readings = [reading(&jobs::halo_history(40, 3)), jobs::deadlock(), jobs::cluster(), lone];
        let mut session = Session::new(Reading::default());
        for (index, (reading, columns, rows, keys)) in steps.into_iter().enumerate() {
            session = session.sized(columns, rows);
            for tab in Tab::bar().skip(index % 2).step_by(2) {
                session.app.go_to(tab);
                session.press(&keys).click_at(columns / 3, rows / 2);
                session.app.set_reading(readings[(reading + tab as usize) % 4].clone());
                for key in keys.chars() {
                    super::handle(&mut session.app, &super::key_event(key));
                }
            }
        }
        session.sized(80, 24).shows(" spc ");
    }
}
