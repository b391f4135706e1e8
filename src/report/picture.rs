//! Draws one utterance as SVG: sound, pitch, words, hypotheses and decision.

use std::fmt::{self, Display, Formatter};

use super::{Contour, Report, id};
use crate::parse::Concept;
use crate::prosody::{FRAME_RATE, quantiles};

// Lengths are in pixels.
const WIDTH: f64 = 960.0;
/// Where the time axis starts and ends.
const LEFT: f64 = 110.0;
const RIGHT: f64 = WIDTH - 24.0;
/// The height of a line of text.
const LINE: f64 = 22.0;
/// Where the lines of text start.
const TEXT_TOP: f64 = 410.0;
/// Characters that fit on a line, counting wide ones twice.
const LINE_LENGTH: usize = 108;

/// An utterance and what was made of it. Its `Display` is the SVG.
pub struct Picture<'a> {
    contour: &'a Contour,
    report: &'a Report,
}

/// Text that cannot be taken for markup.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().filter(|c| !c.is_control() && !matches!(c, '\u{FFFE}' | '\u{FFFF}')).try_for_each(|c| match c {
            '<' | '>' | '&' | '"' => write!(f, "&#{};", c as u32),
            _ => write!(f, "{c}"),
        })
    }
}

fn colour(concept: Option<Concept>) -> &'static str {
    match concept {
        Some(Concept::Position) => "#0072b2",
        Some(Concept::Device) => "#009e73",
        Some(Concept::Attribute) => "#8c6bb1",
        Some(Concept::State) => "#e69f00",
        Some(Concept::Operation) => "#d55e00",
        Some(Concept::Feeling) => "#cc79a7",
        None => "#999",
    }
}

/// Writes the name of a row, left of the time axis.
fn label(f: &mut Formatter, y: f64, text: &str) -> fmt::Result {
    let x = LEFT - 14.0;
    writeln!(f, r##"<text class="label" x="{x}" y="{y}" text-anchor="end" fill="#666" font-size="13">{text}</text>"##)
}

/// Cuts `text` to [`LINE_LENGTH`], and marks the cut.
fn shortened(text: &str) -> String {
    let mut length = 0;
    for (at, c) in text.char_indices() {
        length += if c.is_ascii() { 1 } else { 2 };
        if length > LINE_LENGTH {
            return format!("{}…", &text[..at]);
        }
    }
    text.to_owned()
}

impl<'a> Picture<'a> {
    /// The picture of a result. `None` if it has no words, or was typed.
    pub fn of(report: &'a Report) -> Option<Self> {
        Some(Self { contour: report.contour.as_ref()?, report })
    }

    /// Where a time stands on the axis.
    fn x(&self, seconds: f64) -> f64 {
        let span = &self.contour.span;
        LEFT + (RIGHT - LEFT) * (seconds - span.start) / (span.end - span.start).max(0.01)
    }

    fn waveform(&self, f: &mut Formatter) -> fmt::Result {
        let peaks = &self.contour.peaks;
        let loudest = peaks.iter().copied().fold(1e-6, f32::max);
        label(f, 64.0, "sound")?;
        write!(f, r##"<path stroke="#556" stroke-width="1.3" d=""##)?;
        for (index, peak) in peaks.iter().enumerate() {
            let x = LEFT + (RIGHT - LEFT) * index as f64 / peaks.len() as f64;
            let height = 44.0 * peak / loudest + 0.3;
            write!(f, "M{x:.1} {:.1}v{:.1}", 60.0 - height, 2.0 * height)?;
        }
        writeln!(f, r#""/>"#)
    }

    fn pitch(&self, f: &mut Formatter) -> fmt::Result {
        let Contour { span, pitch, .. } = self.contour;
        let [low, high] = quantiles(pitch.iter().copied().flatten(), [0.02, 0.98]);
        label(f, 174.0, "pitch")?;
        label(f, 132.0, &format!("{high:.0} Hz"))?;
        label(f, 216.0, &format!("{low:.0} Hz"))?;
        for (index, hertz) in pitch.iter().enumerate().filter_map(|(index, hertz)| Some((index, (*hertz)?))) {
            let y = (212.0 - 84.0 * (hertz / low).ln() / (high / low).ln().max(0.01)).clamp(116.0, 222.0);
            writeln!(
                f,
                r##"<circle cx="{:.1}" cy="{y:.1}" r="1.8" fill="#224"/>"##,
                self.x(span.start + index as f64 / f64::from(FRAME_RATE))
            )?;
        }
        Ok(())
    }

    /// Draws each word under a bar as high as its prominence.
    fn words(&self, f: &mut Formatter) -> fmt::Result {
        label(f, 284.0, "prominence")?;
        label(f, 340.0, "word")?;
        label(f, 358.0, "concept")?;
        for word in &self.report.words {
            let (left, right) = (self.x(word.start), self.x(word.end));
            let width = (right - left - 2.0).max(1.0);
            let height = 2.0 + 78.0 * word.prominence.unwrap_or(0.0);
            let colour = colour(word.concept);
            writeln!(
                f,
                r#"<rect x="{left:.1}" y="12" width="{width:.1}" height="308" fill="{colour}" opacity="0.08"/>"#
            )?;
            writeln!(
                f,
                r#"<rect x="{left:.1}" y="{:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#,
                320.0 - height
            )?;
            writeln!(
                f,
                r#"<text x="{:.1}" y="340" text-anchor="middle">{}</text>"#,
                left + width / 2.0,
                Escaped(&word.text)
            )?;
        }
        Ok(())
    }

    fn concepts(&self, f: &mut Formatter) -> fmt::Result {
        for run in self.report.words.chunk_by(|a, b| a.concept == b.concept) {
            let (middle, concept) = (self.x(run[0].start.midpoint(run[run.len() - 1].end)), run[0].concept);
            writeln!(
                f,
                r#"<text class="label" x="{middle:.1}" y="358" text-anchor="middle" font-size="12" fill="{}">{}</text>"#,
                colour(concept),
                id(concept).unwrap_or_default()
            )?;
        }
        Ok(())
    }

    fn time_axis(&self, f: &mut Formatter) -> fmt::Result {
        let span = &self.contour.span;
        for second in span.start.ceil() as u64..=span.end as u64 {
            writeln!(
                f,
                r##"<text x="{:.1}" y="378" text-anchor="middle" font-size="11" fill="#888">{second} s</text>"##,
                self.x(second as f64)
            )?;
        }
        Ok(())
    }

    /// The lines of text under the drawing, each with its label.
    fn lines(&self) -> Vec<(&'static str, String)> {
        let report = self.report;
        let hypotheses = report
            .hypotheses
            .iter()
            .enumerate()
            .map(|(at, (text, score))| (if at == 0 { "N-best" } else { "" }, format!("{text}  ({score:.1})")));
        let affect = report.affect.map(|affect| ("affect", affect.to_string()));
        let manner = format!(
            "{}; focus: {}",
            id(report.priority).unwrap_or_default(),
            id(report.focus).as_deref().unwrap_or("none")
        );
        let decision = format!("{}: {}", id(report.outcome).unwrap_or_default(), report.gist());
        hypotheses
            .chain(affect)
            .chain([("priority", manner), ("decision", decision), ("reply", report.reply.clone())])
            .collect()
    }
}

impl Display for Picture<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let lines = self.lines();
        let height = TEXT_TOP + LINE * lines.len() as f64;
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="15">"#
        )?;
        writeln!(f, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        self.words(f)?;
        self.concepts(f)?;
        self.time_axis(f)?;
        self.waveform(f)?;
        self.pitch(f)?;
        for (index, (name, text)) in lines.iter().enumerate() {
            let y = TEXT_TOP + LINE * index as f64;
            label(f, y, name)?;
            writeln!(f, r#"<text x="{LEFT}" y="{y}">{}</text>"#, Escaped(&shortened(text)))?;
        }
        writeln!(f, "</svg>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_text() {
        let report = Report::ignored(crate::decide::Reason::UnknownName, "<script>&\u{0}".to_owned());
        let svg = Picture { contour: &Contour::default(), report: &report }.to_string();
        assert!(svg.contains(">&#60;script&#62;&#38;</text>") && !svg.contains("NaN"), "{svg}");
    }
}
