//! Collects the errors in a `.tare` program, and renders them in the style of rustc.

use std::fmt;
use std::ops::Range;

use crate::LoadError;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Later errors are mostly echoes of the first ones.
const MAX_SHOWN: usize = 20;

/// Renders the errors in source order, as plain text.
pub(super) fn report(file_name: &str, source: &str, mut errors: Vec<Diagnostic>) -> LoadError {
    errors.sort_by_key(|error| error.span.start);
    errors.dedup_by_key(|error| error.span.start);
    let mut parts: Vec<_> =
        errors.iter().take(MAX_SHOWN).map(|error| error.render(file_name, source)).collect();
    if errors.len() > MAX_SHOWN {
        parts.push(format!("error: {} more errors are not shown", errors.len() - MAX_SHOWN));
    }
    LoadError(parts.join("\n\n"))
}

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub fn to(self, last: Span) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A word of the source, and where it is.
#[derive(Clone, Copy)]
pub(super) struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

/// One error.
#[derive(Clone, Debug)]
pub(super) struct Diagnostic {
    span: Span,
    message: String,
    label: Option<String>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), label: None, help: None }
    }

    /// Sets the words beside the carets.
    pub fn label(&mut self, label: impl Into<String>) -> &mut Self {
        self.label = Some(label.into());
        self
    }

    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    fn render(&self, file_name: &str, source: &str) -> String {
        let start = self.span.start as usize;
        let line_start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = source[start..].find('\n').map_or(source.len(), |newline| start + newline);
        let line = source[line_start..line_end].trim_end_matches('\r');
        let offset = |at: u32| harmless(&line[..(at as usize - line_start).min(line.len())]).len();
        let carets = AnnotationKind::Primary.span(offset(self.span.start)..offset(self.span.end));
        let snippet = Snippet::source(harmless(line))
            .line_start(1 + source[..line_start].matches('\n').count())
            .path(harmless(file_name))
            .annotation(carets.label(self.label.as_deref().map(harmless)));
        let report = Level::ERROR
            .primary_title(harmless(&self.message))
            .element(snippet)
            .elements(self.help.as_deref().map(|help| Level::HELP.message(harmless(help))));
        Renderer::plain().render(&[report])
    }
}

/// The errors found so far.
#[derive(Default)]
pub(super) struct Errors(Vec<Diagnostic>);

impl Errors {
    pub fn add(&mut self, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic::new(span, message))
    }

    /// Adds an error about `name`, and suggests the candidate that is spelt most like it.
    pub fn unknown<'a>(
        &mut self,
        Name { text: name, span }: Name,
        message: String,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> &mut Diagnostic {
        // A search costs time in the number of names, so spare it when errors abound.
        let closest = (self.0.len() < 10 * MAX_SHOWN).then(|| closest(name, candidates)).flatten();
        let error = self.add(span, message);
        error.help = closest.map(|closest| format!("did you mean `{closest}`?"));
        error
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `value`, if there were no errors.
    pub fn finish<T>(self, value: T) -> Result<T, Vec<Diagnostic>> {
        if self.0.is_empty() { Ok(value) } else { Err(self.0) }
    }
}

fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 100;
    let allowed = name.len().max(3) / 3;
    let lowercase = name.to_lowercase();
    let is_near =
        |other: &&str| name.len() <= LONGEST && other.len().abs_diff(name.len()) <= allowed;
    let scored = candidates
        .into_iter()
        .filter(is_near)
        .filter(|&other| other != name)
        .map(|other| (strsim::osa_distance(&lowercase, &other.to_lowercase()), other));
    let (distance, closest) = scored.min()?;
    (distance <= allowed && distance < name.len()).then_some(closest)
}

/// Replaces, one for one, the characters that could steer a terminal or reorder a line.
fn harmless(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if c != '\t' && steers(c) { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

/// "1 argument", "2 arguments".
pub(super) fn counted(count: usize, noun: &str) -> impl fmt::Display {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
