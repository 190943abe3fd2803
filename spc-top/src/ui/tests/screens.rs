//! What each pane looks like.

use insta::assert_snapshot;
use ratatui::style::{Color, Modifier};
use spc_layout::snapshot::{Kind, Rules, State, Unit};

use super::{Session, jobs, reading};
use crate::model::sample;
use crate::ui::panes::Tab;
use crate::ui::playback::Playback;
use crate::ui::reading::Reading;
use crate::ui::theme::Theme;

/// The keys that reach each pane, one rank's and the help included.
fn every_pane() -> impl Iterator<Item = String> {
    Tab::bar().map(|tab| tab.key().to_string()).chain(["R\n".into(), "?".into()])
}

#[test]
fn each_pane_at_80_by_24() {
    let panes = [
        ("jobs", "J"),
        ("ranks", "R"),
        ("rank", "R↓\n"),
        ("grid", "G→"),
        ("functions", "F"),
        ("sites", "S⇲"),
        ("peers", "P→"),
        ("histograms", "H"),
        ("counters", "C↓↓↓"),
        ("algorithms", "A↓"),
        ("timeline", "T↓"),
        ("sections", "E"),
        ("io", "I"),
        ("help", "?"),
    ];
    for (name, keys) in panes {
        assert_snapshot!(name, Session::new(jobs::halo(4)).press(keys).screen());
    }
}

#[test]
fn why() {
    let screen = Session::new(jobs::halo(4)).press("W").shows("Up to 21.0%").screen();
    assert_snapshot!(screen.split_inclusive("What costs the most?").next().unwrap());
}

#[test]
fn wide_ranks() {
    assert_snapshot!(Session::new(jobs::halo(8)).sized(200, 30).screen());
}

#[test]
fn nodes() {
    assert_snapshot!(Session::new(jobs::cluster()).press("N").screen());
}

#[test]
fn a_lost_node_has_no_rates_and_does_not_count_as_idle() {
    let screen = Session::new(jobs::cluster()).shows("Efficiency 69.0% now").press("/5").screen();
    let row = screen.lines().find(|line| line.contains("running ")).unwrap();
    assert!(row.contains(" - ") && !row.contains("0 B"), "{screen}");
}

#[test]
fn a_deadlock_shows_its_culprits_and_their_waits() {
    let mut session = Session::new(jobs::deadlock());
    session.shows(" DEADLOCK ").shows("! 1").lacks("! 2").shows("from 0").shows("halo.c:19");
    session.click("DEADLOCK");
    session.shows("Culprits: ranks 0-1 (n01)").press("\n").shows("Rank 0, a culprit");
    session.shows("receive from 1, tag 0, on MPI_COMM_WORLD");
}

#[test]
fn a_large_job_fits_the_maps_and_its_straggler_stands_out() {
    let mut session = Session::new(reading(&jobs::halo_history(3000, 3)));
    assert_snapshot!("large_grid", session.press("G").screen());
    assert_snapshot!("large_peers", session.press("P").screen());
    session.press("\n\n→").shows("rank 0 → rank 1  1.17 MiB in 300 messages");
    session.press("zz").shows("ranks 0-199 → ranks 200-399  1.17 MiB");
    session.press("G\n").shows("Rank 1 ").press("T").shows("10.0%");
}

#[test]
fn replay() {
    let history = jobs::halo_history(4, 10);
    let times: Vec<_> = history.iter().map(|job| job.taken_unix_ns()).collect();
    let trend = reading(&history).trend;
    let mut session = Session::new(Reading { trend, is_replay: true, ..reading(&history[..4]) });
    session.app.playback = Some(Playback::new(&times, true));
    assert_snapshot!(session.press("...+T").screen());
    assert_eq!(session.press("→").app.request().frame, 4);
    assert_eq!(session.press("}[").app.request().frame, 8);
    session.click_at(25, 22);
    assert_eq!(session.app.request().frame, 0);
}

#[test]
fn what_is_not_measured_says_why() {
    let job = sample::job(2, |_, rank| rank.calls("MPI_Send", 1, 3, 5, 8).counts_only());
    let mut session = Session::new(reading(&[job]));
    session.press("F").shows("-      6    -     -    -");
    session.press("G").shows("Messages sent by rank").press("nm").shows("Messages sent by rank");
    session.press("S").shows("  Times, call sites and current calls need SPC_LEVEL=profile.");
    Session::new(jobs::halo(2)).press("C⇲").shows("Unavailable: Open MPI").shows("--enable-spc");
}

#[test]
fn a_histogram_of_bytes_counts_events() {
    let job = sample::job(1, |_, rank| {
        rank.counter("blocks", Kind::Sum, Unit::Bytes, 7).with(|rank| {
            let spec = &mut std::sync::Arc::make_mut(&mut rank.counters.catalog).specs[0];
            spec.rules = Some(Rules::Range { edges: vec![64] });
            rank.counters.words.extend([7, 0]);
        })
    });
    Session::new(reading(&[job])).press("C").shows("<= 64 B      7").lacks("7 B");
}

#[test]
fn an_ended_job_shows_totals() {
    let mut history = jobs::halo_history(2, 2);
    history[1] = jobs::changed(&history[1], |rank| rank.state = State::Finished);
    Session::new(reading(&history))
        .shows("whole run")
        .shows("800 KiB")
        .lacks("Sent/s")
        .lacks("t rates");
}

#[test]
fn without_a_job_it_says_how_to_start_one() {
    let mut session = Session::new(Reading { nodes: jobs::cluster().nodes, ..Reading::default() });
    session.shows("spc-top run --").shows("n03: ssh: connection refused");
    session.press("F/\n").press("?").shows("Sort by");
}

#[test]
fn a_plain_terminal_gets_neither_unicode_nor_colour() {
    for keys in every_pane() {
        let mut session = Session::new(jobs::halo(4)).sized(120, 40);
        let marks = session.press(&keys).press("s").screen().matches('?').count();
        session.app.theme = Theme { color: false, unicode: false };
        let screen = session.screen();
        assert!(screen.is_ascii() && screen.matches('?').count() == marks, "{screen}");
        let cells = &session.terminal.backend().buffer().content;
        assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
        assert!(cells.iter().any(|cell| cell.modifier.contains(Modifier::REVERSED)));
    }
}

#[test]
fn users_text_stays_text() {
    let name = format!("\x1b[2J\n\u{202e}計算{}", "x".repeat(300));
    let job = sample::job(2, |_, rank| {
        let rank = rank.calls(&name, 1, 1, 1, 1).inside(&name, 1, []).section(&name, 1, 5);
        rank.identity(|it| {
            (it.tag, it.host, it.command) = (name.clone(), name.clone(), name.clone())
        })
    });
    for keys in every_pane() {
        let screen = Session::new(reading(std::slice::from_ref(&job))).press(&keys).screen();
        assert!(
            screen.contains(r"\u{1b}[2J\n") && !screen.contains(['\x1b', '\u{202e}']),
            "{screen}"
        );
    }
}

#[test]
fn a_dead_ranks_times_are_lower_bounds() {
    let job = sample::job(2, |rank, sample| {
        sample.inside("MPI_Recv", 1, [sample::receive(1 - rank)]).state(State::Dead)
    });
    let mut session = Session::new(reading(&[job]));
    session.shows("halo · at least 10.0 s").shows("≥5.00 s").press("\n").shows("elapsed ≥10.0 s");
    assert_eq!(session.press("J").screen().matches("at least 10.0 s").count(), 2);
}

#[test]
fn another_users_job_names_its_owner() {
    let job = sample::job(1, |_, sample| sample.identity(|id| id.uid = 4_000_000));
    let mut session = Session::new(reading(&[job]));
    session.lacks("4000000").app.viewer_uid = Some(1);
    session.shows("4000000's demo: halo");
}

#[test]
fn a_tag_without_ranks_is_named() {
    let mut session = Session::new(Reading::default());
    session.app.source_name = "status".into();
    session.shows("No rank of \"status\" is running");
}

#[test]
fn every_tab_has_its_own_key_and_fits_80_columns_and_the_current_one_any_width() {
    let titles: Vec<_> = Tab::bar().map(|tab| tab.title(true)).collect();
    let mut session = Session::new(Reading::default());
    session.shows(&titles.join(" "));
    let mut session = session.sized(30, 10);
    for tab in Tab::bar() {
        assert_eq!(Tab::by_key(tab.key()), Some(tab));
        session.press(&tab.key().to_string()).shows(tab.title(true));
    }
}
