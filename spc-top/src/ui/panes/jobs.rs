//! The jobs of the source.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Action, Hint, Pane};
use crate::model::matrix::world_size;
use crate::model::{elapsed_ns, elapsed_text};
use crate::ui::context::Context;
use crate::ui::reading::Job;
use crate::ui::widgets::{Cell, Sheet, Table};
use crate::ui::{activity, theme};
use crate::{text, users};

#[derive(Default)]
pub struct Jobs {
    table: Table,
}

impl Pane for Jobs {
    fn update(&mut self, context: &Context) {
        let jobs: Vec<&Job> = context.reading.jobs.iter().rev().map(|job| &**job).collect();
        let uid = |job: &Job| job.totals.identity().uid;
        let has_one_owner = jobs.iter().all(|job| uid(job) == uid(context.job));
        let sheet = Sheet::of(&jobs, |job| job.id.clone())
            .column("Tag", 0, |job| match &job.totals.identity().tag {
                tag if job.id == context.job.id => Cell::text(tag).styled(theme::HEADING),
                tag => Cell::text(tag),
            })
            .column("User", 0, |job| {
                Cell::text(if has_one_owner { String::new() } else { users::name(uid(job)) })
            })
            .column("Program", 1, |job| Cell::text(text::program(&job.totals)))
            .column("Verdict", 0, |job| {
                let verdict = job.diagnosis.verdict;
                Cell::text(verdict.name()).styled(activity::verdict_styles(verdict).0)
            })
            .column("Ranks", 0, |job| {
                let (seen, size) = (job.totals.ranks().len(), world_size(&job.totals) as usize);
                let part = if seen < size { format!("{seen} of ") } else { String::new() };
                Cell::number(size as f64, format!("{part}{size}"))
            })
            .column("Elapsed", 1, |job| {
                Some(Cell::number(elapsed_ns(&job.totals)? as f64, elapsed_text(&job.totals)?))
            })
            .column("Efficiency", 1, |job| {
                job.efficiency.as_ref().map(|it| Cell::share(it.parallel))
            })
            .column("Now", 2, |job| {
                job.recent_efficiency.as_ref().map(|it| Cell::percent(it.parallel))
            })
            .column("Hosts", 3, |job| {
                Cell::text(text::hosts(job.totals.ranks().iter().map(|rank| &*rank.identity.host)))
            })
            .column("Id", 4, |job| Cell::text(&job.id))
            .column("Batch job", 4, |job| Cell::text(&job.totals.identity().scheduler_job))
            .column("Library", 5, |job| Cell::text(&job.totals.identity().library));
        self.table.fill(sheet.build());
    }

    fn caption(&self, _: &Context) -> String {
        "Jobs, the newest first".into()
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        self.table.draw("", context, area, buffer);
    }

    fn opened(&self) -> Option<Action> {
        Some(Action::ShowJob(self.table.selected_key()?.into()))
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "show job")]
    }
}
