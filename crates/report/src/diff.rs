//! `kadmit diff` as text.

use crate::{
    interactions::reordered,
    terminal::{ASIDE, BAD, FAINT, GOOD, NOTABLE, PLAIN, Page, STRONG, count},
    trace::write_change,
};
use kadmit_analysis::diff::{Comparison, Difference, Verdict};
use kadmit_api::schema::FieldType;

/// The differences of all that was compared, and their count.
pub fn text(comparisons: &[Comparison]) -> Page {
    let mut page = Page::default();
    for it in comparisons.iter().filter(|it| !it.differences.is_empty() || !it.notes.is_empty() || it.what_if) {
        page.line(0, STRONG.underline(), &it.name);
        if it.what_if {
            page.line(0, NOTABLE, crate::WHAT_IF);
        }
        it.differences.iter().for_each(|one| difference(&mut page, one));
        it.notes.iter().for_each(|note| _ = page.labelled(2, ASIDE, "note", note));
        page.end();
    }
    let differences = || comparisons.iter().flat_map(|it| &it.differences);
    let turned = |to: bool| {
        differences().flat_map(|it| &it.verdict).filter(|it| it.from.allowed != to && it.to.allowed == to).count()
    };
    let requests = count(comparisons.iter().map(|it| it.requests).sum(), "request");
    match differences().count() {
        0 => page.line(0, GOOD.bold(), format_args!("no difference in {requests}")),
        some => {
            let turns = format!("{} newly refused, {} newly allowed", turned(false), turned(true));
            page.line(0, STRONG, format_args!("{some} of {requests} answered differently: {turns}"))
        }
    };
    page
}

fn difference(page: &mut Page, difference: &Difference) {
    page.gap(2)
        .put(STRONG, &difference.name)
        .gap(2)
        .put(FAINT, format_args!("{}:{}", difference.file, difference.line))
        .end();
    if let Some(verdicts) = &difference.verdict {
        page.labelled(4, FAINT, "from", &verdict(&verdicts.from)).labelled(4, FAINT, "to  ", &verdict(&verdicts.to));
    }
    for warning in &difference.warnings {
        let (style, sign) = if warning.added { (GOOD, '+') } else { (BAD, '-') };
        page.gap(4).put(style, format_args!("{sign} warning by {}: ", warning.by)).put(PLAIN, &warning.text).end();
    }
    for author in &difference.responsible {
        for (index, it) in difference.fields.iter().filter(|it| it.by == *author).enumerate() {
            if index == 0 {
                page.line(4, NOTABLE, format_args!("by {author}"));
            }
            write_change(page, 6, &it.field.field, [&it.field.before, &it.field.after], FieldType::Any);
        }
    }
    reordered(page, 4, &difference.reordered_lists);
}

fn verdict(verdict: &Verdict) -> String {
    match verdict {
        Verdict { code: 0, message, .. } => message.clone(),
        Verdict { code, allowed: true, .. } => format!("allowed ({code})"),
        Verdict { code, denied_by, message, .. } if denied_by.is_empty() => format!("refused ({code}): {message}"),
        Verdict { code, denied_by, message, .. } => format!("refused by {} ({code}): {message}", denied_by.join(" > ")),
    }
}
