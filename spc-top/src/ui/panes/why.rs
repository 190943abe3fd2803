//! The diagnosis in full, the efficiency, and what costs the most.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Action, Hint, Pane, Subject};
use crate::model::efficiency::Efficiency;
use crate::model::findings;
use crate::text::{self, duration, percent};
use crate::ui::context::Context;
use crate::ui::input::Input;
use crate::ui::widgets::Page;
use crate::ui::{activity, theme};

#[derive(Default)]
pub struct Why {
    page: Page,
}

impl Why {
    fn add_efficiency(&mut self, span: &str, efficiency: &Efficiency, context: &Context) {
        let Efficiency { parallel, load_balance, communication, .. } = *efficiency;
        let [parallel, balance, communication] =
            [parallel, load_balance, communication].map(percent);
        let product =
            format!("{parallel} = load balance {balance} × communication {communication}");
        self.page.add(&format!("{span:<13}"), &product, theme::PLAIN);
        if !efficiency.stragglers.is_empty() {
            let words = format!(
                "Held up by {}: up to {} outside MPI, against a mean of {}.",
                text::who(&context.totals, &efficiency.stragglers),
                duration(efficiency.max_useful_ns),
                duration(efficiency.mean_useful_ns),
            );
            self.page.add(&" ".repeat(13), &words, theme::WARNING);
        }
    }
}

impl Pane for Why {
    fn update(&mut self, context: &Context) {
        let diagnosis = &context.job.diagnosis;
        self.page.clear();
        self.page.heading("Is it stuck?");
        let style = activity::verdict_styles(diagnosis.verdict).0;
        self.page.add("", &diagnosis.headline, style);
        if !diagnosis.culprits.is_empty() {
            self.page.add("Culprits: ", &text::who(&context.totals, &diagnosis.culprits), style);
        }
        for group in &diagnosis.groups {
            let culprit = group.ranks.iter().any(|&rank| context.job.is_culprit(rank));
            self.page.add(if culprit { "! " } else { "- " }, &group.text, theme::PLAIN);
        }
        for note in &diagnosis.notes {
            self.page.add("", note, theme::PLAIN);
        }

        if let Some(whole) = &context.job.efficiency {
            self.page.heading("How efficient is it?");
            if let Some(recent) = &context.job.recent_efficiency {
                self.add_efficiency(
                    &format!("Last {}", duration(recent.elapsed_ns)),
                    recent,
                    context,
                );
            }
            self.add_efficiency("Whole run", whole, context);
        }

        for (index, finding) in findings::of(&context.totals).iter().enumerate() {
            if index == 0 {
                self.page.heading("What costs the most?");
            }
            let words = format!("{} {}", finding.text, finding.advice);
            let cost = format!("Up to {:<7}", percent(finding.lost_share));
            self.page.add(&cost, &words, theme::PLAIN);
        }
    }

    fn caption(&self, _: &Context) -> String {
        "Why".into()
    }

    fn draw(&mut self, _: &Context, area: Rect, buffer: &mut Buffer) {
        self.page.draw(area, buffer);
    }

    fn input(&mut self, input: Input, context: &Context) -> Option<Action> {
        self.page.input(input);
        let rank = self.rank(context).filter(|_| input == Input::Enter)?;
        Some(Action::Open(Subject::Rank(rank)))
    }

    fn hints(&self) -> &'static [Hint] {
        &[("↑↓", "scroll"), ("Enter", "first culprit")]
    }

    fn rank(&self, context: &Context) -> Option<u32> {
        let job = context.job;
        let efficiency = job.recent_efficiency.as_ref().or(job.efficiency.as_ref());
        let stragglers = efficiency.into_iter().flat_map(|efficiency| &efficiency.stragglers);
        let mut suspects =
            job.diagnosis.culprits.iter().chain(&job.diagnosis.suspects).chain(stragglers).copied();
        suspects.find(|&rank| job.totals.rank(rank).is_some())
    }
}
