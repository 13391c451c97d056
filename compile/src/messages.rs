//! Prints errors and remarks. Like gc's, they go to standard output.

use tuco_base::{Diagnostic, Names};
use tuco_syntax::{File, Report, Style};
use tuco_tool::{Context, ToolError, ToolResult};

use crate::settings::Settings;

#[derive(Clone, Copy)]
pub(crate) struct Messages<'a> {
    pub settings: &'a Settings,
    pub context: &'a Context,
    pub names: &'a Names,
    pub files: &'a [File],
    pub on_terminal: bool,
}

impl Messages<'_> {
    fn style(&self) -> Style {
        Style {
            excerpts: self.on_terminal,
            color: self.on_terminal && self.context.var("NO_COLOR").is_none(),
            unlimited: self.settings.flags.all_errors.is_set(),
            hide_columns: self.settings.flags.no_columns.is_set(),
        }
    }

    fn print(&self, style: Style, fill: impl FnOnce(&mut Report<'_>)) {
        let mut report = Report::new(self.files, self.names);
        fill(&mut report);
        self.context.stdout.write(report.render(style));
    }

    pub fn report_source_errors(&self, errors: Vec<tuco_syntax::Diagnostic>) -> ToolError {
        self.print(self.style(), |report| report.add(errors));
        ToolError::Reported
    }

    pub fn fail_on_source_errors(&self, errors: Vec<tuco_syntax::Diagnostic>) -> ToolResult {
        if errors.is_empty() { Ok(()) } else { Err(self.report_source_errors(errors)) }
    }

    pub fn fail_on_errors(&self, errors: Vec<Diagnostic>) -> ToolResult {
        if errors.is_empty() {
            return Ok(());
        }
        self.print(self.style(), |report| report.add_late(errors));
        Err(ToolError::Reported)
    }

    pub fn print_remarks(&self, remarks: Vec<Diagnostic>) -> ToolResult {
        let mut report = Report::new(self.files, self.names);
        report.add_late(remarks);
        let style = Style { excerpts: false, unlimited: true, ..self.style() };
        let Some(flag) = &self.settings.flags.json else {
            self.context.stdout.write(report.render(style));
            return Ok(());
        };

        let text = report.render(Style { color: false, hide_columns: false, ..style });
        if self.settings.flags.remarks.is_set() {
            self.context.stdout.write(&text);
        }
        crate::optimization_log::write(flag, &text, self.settings, self.context)
    }
}
